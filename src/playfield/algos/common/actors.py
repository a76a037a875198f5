"""Choosing actions in training: by sampling from a policy, or epsilon-greedily from values."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.cuda_graphs import Graphed
from playfield.algos.common.sampler import CorrelatedSampler
from playfield.core.checkpointed import Checkpointed
from playfield.core.game import Arrays
from playfield.core.seeding import PerRowRng, derive
from playfield.nets.action_set import masked_argmax
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.base import Network
from playfield.nets.noisy import NoisyLinear
from playfield.nets.objective_weights import ObjectiveWeights
from playfield.nets.q_network import QNetwork
from playfield.nets.tensors import diverged, to_torch
from playfield.policies.q import ValueNetwork


class Choice(NamedTuple):
    """Of N copies."""

    action: np.ndarray
    """As the learner stores it: an index into an action set, or a row before it is scaled."""
    game_action: np.ndarray
    value: np.ndarray | None = None
    outputs: np.ndarray | None = None
    uploaded: dict[str, Tensor] | None = None
    """The observations, if they went to a GPU."""


class Actor(Checkpointed, ABC):
    """Holds the recurrent state of each copy."""

    def __init__(self, network: Network, copies: int) -> None:
        super().__init__()
        self._forward, self._device = network.forward, network.device
        is_noisy = any(isinstance(layer, NoisyLinear) for layer in network.modules())
        is_static = not (network.is_own or is_noisy)  # the noise is drawn on the CPU
        self._graphed_forward = Graphed(network.forward, network.device, is_static)
        self._uploaded: dict[str, Tensor] | None = None
        self.memory = self.remember("memory", np.zeros((copies, network.memory_size), np.float32))

    @abstractmethod
    def act(self, obs: Arrays, legal: np.ndarray | None, fresh: np.ndarray) -> Choice: ...

    def value(
        self, obs: Arrays, legal: np.ndarray | None, fresh: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """What the marked rows' states are worth, for an on-policy learner. The memory stays."""
        raise NotImplementedError

    @torch.no_grad()
    def _outputs(
        self, obs: Arrays, fresh: np.ndarray, rows: np.ndarray | None = None
    ) -> list[Tensor]:
        """The network's, for the marked rows. With none marked, all play, and the memory moves."""
        memory = self.memory
        if rows is not None:
            obs, memory, fresh = (
                {name: x[rows] for name, x in obs.items()},
                memory[rows],
                fresh[rows],
            )
        given = to_torch({"memory": memory, "fresh": fresh[None]}, self._device)
        # The count of marked rows keeps changing, and each count would need a graph.
        forward = self._graphed_forward if rows is None else self._forward
        *outputs, recalled = forward(inputs := to_torch(obs, self._device), *given.values())
        self._uploaded = None if self._device.type == "cpu" else inputs
        if rows is None and memory.size:
            self.memory[:] = recalled.cpu().numpy()
        return list(outputs)


class SamplingActor(Actor):
    def __init__(self, network: ActorCritic, copies: int, sampler: CorrelatedSampler) -> None:
        super().__init__(network, copies)
        self._network, self._sampler = network, self.remember("sampler", sampler)
        self._graphed_draw = Graphed(self._draw, network.device)

    def begin_rollout(self, length: int, done: float) -> None:
        self._noise = iter(self._sampler.draw(length, done))

    def act(self, obs: Arrays, legal: np.ndarray | None, fresh: np.ndarray) -> Choice:
        action, value, outputs = self._sample(obs, legal, fresh, next(self._noise))
        if not np.isfinite(outputs).all():
            raise diverged()
        game_action = self._network.distribution.to_actions(action)
        return Choice(action, game_action, value, outputs, self._uploaded)

    @torch.no_grad()
    def _sample(
        self, obs: Arrays, legal: np.ndarray | None, fresh: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        mask = None if legal is None else torch.from_numpy(legal).to(self._device)
        uniform = torch.from_numpy(noise).to(self._device)
        row = self._graphed_draw(*self._outputs(obs, fresh), mask, uniform).cpu().numpy()
        width = self._network.distribution.layout.width
        return row[:, :width], row[:, width], row[:, width + 1 :]

    def _draw(self, outputs: Tensor, value: Tensor, legal: Tensor | None, noise: Tensor) -> Tensor:
        """As one table, which leaves a GPU in one copy."""
        action = self._network.distribution.sample(outputs, legal, noise)
        return torch.cat([action, value[:, None], outputs], dim=1)

    def value(
        self, obs: Arrays, legal: np.ndarray | None, fresh: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        return self._outputs(obs, fresh, rows)[1].cpu().numpy()


class EpsilonGreedyActor(Actor):
    epsilon = 1.0

    def __init__(self, network: ValueNetwork, copies: int, seed: int) -> None:
        super().__init__(network, copies)
        self._network, self._random = network, PerRowRng(derive(seed, "actions", copies))
        self.remember("random", self._random.counters)
        self._noise = self.remember("noise", np.random.default_rng(derive(seed, "acting noise", 1)))

    @torch.no_grad()
    def act(self, obs: Arrays, legal: np.ndarray | None, fresh: np.ndarray) -> Choice:
        network, action_set = self._network, self._network.action_set
        network.reset_noise(self._noise)
        (outputs,), allowed = self._outputs(obs, fresh), action_set.legal(legal, len(fresh))
        action, extras = network.choose(
            outputs, allowed, self._random.uniform, self.epsilon, ObjectiveWeights()
        )
        if not np.isfinite(extras["values"]).all():
            raise diverged()
        return Choice(action, action_set.rows[action], extras.get("value"), None, self._uploaded)

    def value(
        self, obs: Arrays, legal: np.ndarray | None, fresh: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        network = self._network
        assert isinstance(network, QNetwork)
        q_values = (network.values(*self._outputs(obs, fresh, rows)) * network.unit).cpu().numpy()
        best = masked_argmax(q_values, network.action_set.legal(legal, len(rows))[rows])
        return np.asarray(q_values[np.arange(len(best)), best])
