"""Play into a replay memory, and learn from it against a target network.

What is learned is up to the `Method`: DQN's or that of decision values.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playfield.agents.q_network import QNetwork
from playfield.agents.tensors import finite_weights, load_weights
from playfield.agents.valuing import ValueNetwork, ValuePolicy
from playfield.algos.context import Context
from playfield.algos.explorer import Explorer
from playfield.algos.optimiser import Optimiser
from playfield.algos.player import first_seat
from playfield.algos.replay.batch import Batch
from playfield.algos.replay.memory import Layout, Replay
from playfield.algos.replay.settings import ReplaySettings
from playfield.algos.returns import ValueUnit
from playfield.algos.workshop import TIMES, Workshop
from playfield.core.errors import BadInputError
from playfield.core.game import Step
from playfield.core.learner import Advance
from playfield.core.state import Tree
from playfield.core.stopwatch import Stopwatch

_LEAST_SURPRISE = 1e-6
_COPIES_OF_A_SAMPLE = 32


@dataclass(frozen=True, kw_only=True)
class Method:
    network: Callable[[Any], ValueNetwork]
    """Builds it around the user's own, or None."""
    loss: Callable[[Any, Any, Batch], tuple[Tensor, Tensor]]
    """loss(network, target network, batch) gives each step's loss and surprise, [B] each."""
    objectives: int = 1
    normalise_reward: bool = False
    exploring: float = 0.0
    """For the saved agent, when it is told to sample."""
    greedy: bool = True


class ReplayLearner:
    metric_names: tuple[str, ...] = ("loss", "epsilon", "lr", *TIMES)

    def __init__(self, settings: ReplaySettings, context: Context, method: Method) -> None:
        self._settings, self._method, self._view = settings, method, context.view
        self._masked, self._copies = context.probe.spec.masked, context.copies
        self._shop = shop = Workshop(settings, context, method.network, self._memory_needed)
        self.spec = shop.player.spec
        self._target = copy.deepcopy(shop.network).requires_grad_(False)
        self._explorer = Explorer(shop.player, shop.actor, context.seed)
        self._optimiser = Optimiser(shop.network, settings)
        self._unit = ValueUnit(self._copies, settings.gamma)
        self._rng = np.random.default_rng(context.seed)
        self._updates = 0
        self._replay = Replay(self._layout(shop.network), settings.buffer, self._copies)
        self._store_first_observations()

    def _layout(self, network: ValueNetwork) -> Layout:
        return Layout(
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
        player = self._shop.player
        self._replay.begin(player.obs, player.facts.get("legal"), np.ones(self._copies, bool))

    def advance(self, done: float) -> Advance:
        """New steps reach the memory only once learning is over, so the two can overlap."""
        settings, shop = self._settings, self._shop
        shop.update_actor()
        due = int((shop.steps - settings.learn_after) / settings.update_every) - self._updates
        learning = None
        if due > 0 and not self._replay.is_empty:
            learning = shop.learn(lambda rate: self._learn(due, rate, done), done)
        epsilon = 1.0 if shop.steps < settings.learn_after else settings.epsilon(done)
        watch, moves = Stopwatch(), []
        for _ in range(settings.rollout):
            chosen, _ = self._explorer.choose(epsilon)
            watch.lap("act")
            moves.append(
                (chosen, shop.player.step(shop.actor.menu.rows[chosen]), self._explorer.memory)
            )
            watch.lap("game")
        metrics = learning.result() if learning else {}
        watch.skip()
        for move in moves:
            self._replay.add(*move)
        self._observe([step for _, step, _ in moves])
        watch.lap("act")
        shop.steps += shop.player.steps
        return shop.player.report(metrics | watch.seconds | {"epsilon": epsilon})

    def _observe(self, steps: list[Step]) -> None:
        network = self._shop.network
        seen = [first_seat(step.obs) for step in steps]
        network.inputs.observe({name: np.stack([obs[name] for obs in seen]) for name in seen[0]})
        if self._method.normalise_reward and isinstance(network, QNetwork):
            reward = np.stack([step.reward[:, 0, 0] for step in steps])
            network.unit.fill_(self._unit(reward, np.stack([s.terminated[:, 0] for s in steps])))

    def _learn(self, updates: int, rate: float, done: float) -> dict[str, float]:
        settings, network = self._settings, self._shop.network
        between_copies = max(1, round(settings.target_every / settings.update_every))
        correction = settings.correction + done * (1 - settings.correction)
        total = torch.zeros((), device=self._shop.device)
        for _ in range(updates):
            if self._updates % between_copies == 0:
                self._target.load_state_dict(network.state_dict())
            self._updates += 1
            sample = self._replay.sample(
                settings.minibatch, settings.n_step, settings.gamma, self._rng
            )
            network.shake(self._rng)
            self._target.shake(self._rng)
            batch = Batch.of(sample, network.menu, self._shop.device)
            losses, surprise = self._method.loss(network, self._target, batch)
            if settings.prioritised:
                weights = (sample.chance.min() / sample.chance) ** correction
                losses = losses * torch.from_numpy(weights).float().to(losses.device)
            self._optimiser.step(loss := losses.mean(), rate)
            total += loss.detach()
            if settings.prioritised:
                surprises = surprise.detach().cpu().numpy().clip(_LEAST_SURPRISE)
                self._replay.prioritise(sample.places, surprises**settings.priority_power)
        return {"loss": float(total) / updates}

    def policy(self) -> ValuePolicy:
        rule = self._method.exploring, self._method.greedy
        return ValuePolicy.frozen(self._view, self._shop.network, *rule)

    def state(self) -> Tree:
        return {
            **self._shop.state(),
            "target": finite_weights(self._target),
            "optimiser": self._optimiser.state(),
            "unit": self._unit.state(),
            "random": dict(self._rng.bit_generator.state),
            "updates": self._updates,
            "replay": self._replay.state(),
            "explorer": self._explorer.state(),
        }

    def restore(self, state: Tree) -> str | None:
        rounding = self._shop.restore(state)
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
        self._shop.close()
