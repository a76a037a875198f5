"""Play into a replay memory, and learn from it against a target network.

What is learned is up to the `OffPolicySpec`: DQN's or that of decision values.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.actors import EpsilonGreedyActor
from playfield.algos.common.env_runner import first_seat
from playfield.algos.common.optimiser import Optimiser
from playfield.algos.common.replay.batch import Batch
from playfield.algos.common.replay.buffer import ReplayBuffer, TransitionSpec
from playfield.algos.common.replay.settings import ReplaySettings
from playfield.algos.common.returns import ReturnScale
from playfield.algos.common.runtime import TIMES, LearnerRuntime
from playfield.algos.context import Context
from playfield.core.errors import BadInputError
from playfield.core.game import Step
from playfield.core.learner import StepReport
from playfield.core.state import Tree
from playfield.core.stopwatch import Stopwatch
from playfield.nets.q_network import QNetwork
from playfield.nets.tensors import finite_weights, load_weights
from playfield.policies.q import QPolicy, ValueNetwork

_MIN_PRIORITY = 1e-6
_COPIES_OF_A_SAMPLE = 32


@dataclass(frozen=True, kw_only=True)
class OffPolicySpec:
    network: Callable[[Any], ValueNetwork]
    """Builds it around the user's own, or None."""
    loss: Callable[[Any, Any, Batch], tuple[Tensor, Tensor]]
    """loss(network, target network, batch) gives each step's loss and surprise, [B] each."""
    objectives: int = 1
    normalise_reward: bool = False
    exploring: float = 0.0
    """For the saved agent, when it is told to sample."""
    greedy: bool = True


class OffPolicyLearner:
    metric_names: tuple[str, ...] = ("loss", "epsilon", "lr", *TIMES)

    def __init__(self, settings: ReplaySettings, context: Context, method: OffPolicySpec) -> None:
        self._settings, self._method, self._view = settings, method, context.view
        self._masked, self._copies = context.game_info.spec.masked, context.copies
        self._runtime = runtime = LearnerRuntime(
            settings, context, method.network, self._memory_needed
        )
        self.spec = runtime.runner.spec
        self._target = copy.deepcopy(runtime.network).requires_grad_(False)
        self._explorer = EpsilonGreedyActor(runtime.runner, runtime.actor, context.seed)
        self._optimiser = Optimiser(runtime.network, settings)
        self._unit = ReturnScale(self._copies, settings.gamma)
        self._rng = np.random.default_rng(context.seed)
        self._updates = 0
        self._replay = ReplayBuffer(self._layout(runtime.network), settings.buffer, self._copies)
        self._store_first_observations()

    def _layout(self, network: ValueNetwork) -> TransitionSpec:
        return TransitionSpec(
            view=self._view,
            masked=self._masked,
            objectives=self._method.objectives,
            memory_size=network.memory_size,
            sequence=self._settings.sequence if network.memory_size else 1,
        )

    def _memory_needed(self, network: ValueNetwork) -> dict[str, int]:
        settings, layout = self._settings, self._layout(network)
        # A step can take two slots, and a move is of use only with those before it.
        if settings.buffer < (least := 2 * self._copies * (layout.reach + 1)):
            raise BadInputError(
                f"--algo.buffer {settings.buffer:,} cannot hold the last few steps of "
                f"{self._copies:,} copies. Raise it to {least:,} or more, or lower --game.copies."
            )
        seen = sum(array.nbytes for array in self._view.start(layout.sequence).values())
        return {
            "--algo.buffer": layout.bytes_for(settings.buffer),
            "--algo.minibatch": settings.minibatch * seen * _COPIES_OF_A_SAMPLE,
        }

    def _store_first_observations(self) -> None:
        runner = self._runtime.runner
        self._replay.begin(runner.obs, runner.facts.get("legal"), np.ones(self._copies, bool))

    def advance(self, done: float) -> StepReport:
        """New steps reach the memory only once learning is over, so the two can overlap."""
        settings, runtime = self._settings, self._runtime
        runtime.update_actor()
        due = int((runtime.steps - settings.learn_after) / settings.update_every) - self._updates
        learning = None
        if due > 0 and not self._replay.is_empty:
            learning = runtime.learn(lambda lr: self._learn(due, lr, done), done)
        epsilon = 1.0 if runtime.steps < settings.learn_after else settings.epsilon(done)
        watch, moves = Stopwatch(), []
        for _ in range(settings.rollout):
            chosen, _ = self._explorer.choose(epsilon)
            watch.lap("act")
            moves.append(
                (
                    chosen,
                    runtime.runner.step(runtime.actor.action_set.rows[chosen]),
                    self._explorer.memory,
                )
            )
            watch.lap("game")
        metrics = learning.result() if learning else {}
        watch.skip()
        for move in moves:
            self._replay.add(*move)
        self._observe([step for _, step, _ in moves])
        watch.lap("act")
        runtime.steps += runtime.runner.steps
        return runtime.runner.report(metrics | watch.seconds | {"epsilon": epsilon})

    def _observe(self, steps: list[Step]) -> None:
        network = self._runtime.network
        seen = [first_seat(step.obs) for step in steps]
        network.inputs.observe({name: np.stack([obs[name] for obs in seen]) for name in seen[0]})
        if self._method.normalise_reward and isinstance(network, QNetwork):
            reward = np.stack([step.reward[:, 0, 0] for step in steps])
            network.unit.fill_(self._unit(reward, np.stack([s.terminated[:, 0] for s in steps])))

    def _learn(self, updates: int, lr: float, done: float) -> dict[str, float]:
        settings, network = self._settings, self._runtime.network
        between_copies = max(1, round(settings.target_every / settings.update_every))
        correction = settings.correction + done * (1 - settings.correction)
        total = torch.zeros((), device=self._runtime.device)
        for _ in range(updates):
            if self._updates % between_copies == 0:
                self._target.load_state_dict(network.state_dict())
            self._updates += 1
            sample = self._replay.sample(
                settings.minibatch, settings.n_step, settings.gamma, self._rng
            )
            network.reset_noise(self._rng)
            self._target.reset_noise(self._rng)
            batch = Batch.of(sample, network.action_set, self._runtime.device)
            losses, td_error = self._method.loss(network, self._target, batch)
            if settings.prioritised:
                weights = (sample.prob.min() / sample.prob) ** correction
                losses = losses * torch.from_numpy(weights).float().to(losses.device)
            self._optimiser.step(loss := losses.mean(), lr)
            total += loss.detach()
            if settings.prioritised:
                td_errors = td_error.detach().cpu().numpy().clip(_MIN_PRIORITY)
                self._replay.prioritise(sample.places, td_errors**settings.priority_power)
        return {"loss": float(total) / updates}

    def policy(self) -> QPolicy:
        rule = self._method.exploring, self._method.greedy
        return QPolicy.frozen(self._view, self._runtime.network, *rule)

    def state(self) -> Tree:
        return {
            **self._runtime.state(),
            "target": finite_weights(self._target),
            "optimiser": self._optimiser.state(),
            "unit": self._unit.state(),
            "random": dict(self._rng.bit_generator.state),
            "updates": self._updates,
            "replay": self._replay.state(),
            "explorer": self._explorer.state(),
        }

    def restore(self, state: Tree) -> str | None:
        rounding = self._runtime.restore(state)
        load_weights(self._target, state["target"])
        self._optimiser.restore(state["optimiser"])
        self._unit.restore(state["unit"])
        self._rng.bit_generator.state = state["random"]
        self._updates = int(state["updates"])
        self._replay.restore(state["replay"])
        if new_games := self._explorer.restore(state["explorer"]):
            self._store_first_observations()
        return new_games or rounding

    def close(self) -> None:
        self._runtime.close()
