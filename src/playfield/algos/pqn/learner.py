"""The PQN learner: play a rollout, then regress the action values on its lambda-returns."""

from dataclasses import fields, replace

import numpy as np
import torch

from playfield.agents.q_network import QNetwork
from playfield.agents.settings import QNetworkSettings, ValueNetworkSettings
from playfield.agents.valuing import ValuePolicy
from playfield.algos.context import Context
from playfield.algos.explorer import Explorer
from playfield.algos.optimiser import Optimiser
from playfield.algos.player import reached
from playfield.algos.pqn.settings import PQNSettings
from playfield.algos.returns import ValueUnit, lambda_returns
from playfield.algos.rollouts import Alternation, Rollout, Tape, passes
from playfield.algos.workshop import TIMES, Workshop
from playfield.core.game import Step
from playfield.core.learner import Advance
from playfield.core.state import Tree
from playfield.core.stopwatch import Stopwatch


class PQN:
    metric_names: tuple[str, ...] = ("loss", "value", "epsilon", "lr", *TIMES)

    def __init__(self, settings: PQNSettings, context: Context) -> None:
        self._settings, self._view = settings, context.view
        shape = QNetworkSettings(
            **{field.name: getattr(settings, field.name) for field in fields(ValueNetworkSettings)}
        )
        self._shop = shop = Workshop(
            settings, context, lambda own: QNetwork(self._view, shape, own)
        )
        self.spec = shop.player.spec
        self._explorer = Explorer(shop.player, shop.actor, context.seed)
        self._optimiser = Optimiser(shop.network, settings)
        self._unit = ValueUnit(self.spec.copies, settings.gamma)
        self._rng = np.random.default_rng(context.seed)
        self._turns = Alternation(shop, settings.overlap, self._play, self._learn)

    def advance(self, done: float) -> Advance:
        return self._turns.advance(done)

    def _play(self, done: float) -> tuple[Rollout, dict[str, float]]:
        player, explorer, menu = self._shop.player, self._explorer, self._shop.actor.menu
        watch, tape, epsilon = Stopwatch(), Tape(), self._settings.epsilon(done)
        for _ in range(self._settings.rollout):
            obs, row = player.obs, {"fresh": player.facts["fresh"], "memory": explorer.memory}
            row["action"], extras = explorer.choose(epsilon)
            watch.lap("act")
            step = player.step(menu.rows[row["action"]])
            watch.lap("game")
            tape.add(obs, row | {"value": extras["value"]}, step, self._value_at_the_cut)
        fresh = player.facts["fresh"]
        last = explorer.best_values(player.obs, player.facts.get("legal"), fresh, fresh | True)
        rollout = tape.finish(last)
        watch.lap("act")
        return rollout, watch.seconds | {"epsilon": epsilon}

    def _value_at_the_cut(self, step: Step) -> np.ndarray:
        return self._explorer.best_values(*reached(step), step.fresh & False, step.truncated[:, 0])

    def _learn(self, rollout: Rollout, rate: float) -> dict[str, float]:
        settings, network, played = self._settings, self._shop.network, rollout.columns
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
        for obs, batch in passes(
            replace(rollout, columns=columns),
            settings,
            settings.epochs,
            self._rng,
            self._shop.device,
        ):
            outputs, _ = network.forward(obs, batch["memory"], batch["fresh"])
            value = network.values(outputs).gather(1, batch["action"][:, None])[:, 0]
            loss = ((value - batch["target"]).square() * batch["moved"]).mean()
            self._optimiser.step(loss, rate)
            losses.append(loss.detach())
        return {"loss": float(torch.stack(losses).mean()), "value": float(played["value"].mean())}

    def policy(self) -> ValuePolicy:
        rule = self._settings.epsilon_end, self._settings.greedy
        return ValuePolicy.frozen(self._view, self._shop.network, *rule)

    def state(self) -> Tree:
        return {
            **self._shop.state(),
            "optimiser": self._optimiser.state(),
            "unit": self._unit.state(),
            "random": dict(self._rng.bit_generator.state),
            "waiting": self._turns.state(),
            "explorer": self._explorer.state(),
        }

    def restore(self, state: Tree) -> str | None:
        rounding = self._shop.restore(state)
        self._optimiser.restore(state["optimiser"])
        self._unit.restore(state["unit"])
        self._rng.bit_generator.state = state["random"]
        self._turns.restore(state["waiting"])
        return self._explorer.restore(state["explorer"]) or rounding

    def close(self) -> None:
        self._shop.close()
