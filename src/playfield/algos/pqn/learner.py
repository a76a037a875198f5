"""The PQN learner: play a rollout, then regress the action values on its lambda-returns."""

from dataclasses import fields, replace

import numpy as np
import torch

from playfield.algos.common.actors import EpsilonGreedyActor
from playfield.algos.common.env_runner import final_observation
from playfield.algos.common.optimiser import Optimiser
from playfield.algos.common.returns import ReturnScale, lambda_returns
from playfield.algos.common.rollouts import (
    OnPolicyLoop,
    Rollout,
    RolloutBuffer,
    iterate_minibatches,
)
from playfield.algos.common.runtime import TIMES, LearnerRuntime
from playfield.algos.context import Context
from playfield.algos.pqn.settings import PQNSettings
from playfield.core.game import Step
from playfield.core.learner import StepReport
from playfield.core.state import Tree
from playfield.core.stopwatch import Stopwatch
from playfield.nets.q_network import QNetwork
from playfield.nets.settings import QNetworkSettings, ValueNetworkSettings
from playfield.policies.q import QPolicy


class PQN:
    metric_names: tuple[str, ...] = ("loss", "value", "epsilon", "lr", *TIMES)

    def __init__(self, settings: PQNSettings, context: Context) -> None:
        self._settings, self._view = settings, context.view
        shape = QNetworkSettings(
            **{field.name: getattr(settings, field.name) for field in fields(ValueNetworkSettings)}
        )
        self._runtime = runtime = LearnerRuntime(
            settings, context, lambda own: QNetwork(self._view, shape, own)
        )
        self.spec = runtime.runner.spec
        self._explorer = EpsilonGreedyActor(runtime.runner, runtime.actor, context.seed)
        self._optimiser = Optimiser(runtime.network, settings)
        self._unit = ReturnScale(self.spec.copies, settings.gamma)
        self._rng = np.random.default_rng(context.seed)
        self._turns = OnPolicyLoop(runtime, settings.overlap, self._play, self._learn)

    def advance(self, done: float) -> StepReport:
        return self._turns.advance(done)

    def _play(self, done: float) -> tuple[Rollout, dict[str, float]]:
        runner, explorer, action_set = (
            self._runtime.runner,
            self._explorer,
            self._runtime.actor.action_set,
        )
        watch, tape, epsilon = Stopwatch(), RolloutBuffer(), self._settings.epsilon(done)
        for _ in range(self._settings.rollout):
            obs, row = runner.obs, {"fresh": runner.facts["fresh"], "memory": explorer.memory}
            row["action"], extras = explorer.choose(epsilon)
            watch.lap("act")
            step = runner.step(action_set.rows[row["action"]])
            watch.lap("game")
            tape.add(obs, row | {"value": extras["value"]}, step, self._value_at_the_cut)
        fresh = runner.facts["fresh"]
        last = explorer.best_values(runner.obs, runner.facts.get("legal"), fresh, fresh | True)
        rollout = tape.finish(last)
        watch.lap("act")
        return rollout, watch.seconds | {"epsilon": epsilon}

    def _value_at_the_cut(self, step: Step) -> np.ndarray:
        return self._explorer.best_values(
            *final_observation(step), step.fresh & False, step.truncated[:, 0]
        )

    def _learn(self, rollout: Rollout, lr: float) -> dict[str, float]:
        settings, network, played = self._settings, self._runtime.network, rollout.columns
        reward, terminated, truncated = played["reward"], played["terminated"], played["truncated"]
        network.inputs.observe(rollout.obs)
        if settings.normalise_reward:
            network.unit.fill_(self._unit(reward, terminated))
        target = lambda_returns(
            reward,
            played["next_value"],
            terminated,
            truncated,
            gamma=settings.gamma,
            lam=settings.lam,
        )
        columns = {name: played[name] for name in ("action", "moved", "fresh", "memory")}
        columns["target"] = (target / float(network.unit)).astype(np.float32)
        losses = []
        for obs, batch in iterate_minibatches(
            replace(rollout, columns=columns),
            settings,
            settings.epochs,
            self._rng,
            self._runtime.device,
        ):
            outputs, _ = network.forward(obs, batch["memory"], batch["fresh"])
            value = network.values(outputs).gather(1, batch["action"][:, None])[:, 0]
            loss = ((value - batch["target"]).square() * batch["moved"]).mean()
            self._optimiser.step(loss, lr)
            losses.append(loss.detach())
        return {"loss": float(torch.stack(losses).mean()), "value": float(played["value"].mean())}

    def policy(self) -> QPolicy:
        rule = self._settings.epsilon_end, self._settings.greedy
        return QPolicy.frozen(self._view, self._runtime.network, *rule)

    def state(self) -> Tree:
        return {
            **self._runtime.state(),
            "optimiser": self._optimiser.state(),
            "unit": self._unit.state(),
            "random": dict(self._rng.bit_generator.state),
            "waiting": self._turns.state(),
            "explorer": self._explorer.state(),
        }

    def restore(self, state: Tree) -> str | None:
        rounding = self._runtime.restore(state)
        self._optimiser.restore(state["optimiser"])
        self._unit.restore(state["unit"])
        self._rng.bit_generator.state = state["random"]
        self._turns.restore(state["waiting"])
        return self._explorer.restore(state["explorer"]) or rounding

    def close(self) -> None:
        self._runtime.close()
