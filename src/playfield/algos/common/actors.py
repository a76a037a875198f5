"""Choosing actions in training, with a network that values them."""

import numpy as np
import torch

from playfield.algos.common.env_runner import EnvRunner
from playfield.core.game import Arrays
from playfield.core.seeding import PerRowRng, derive
from playfield.core.state import Tree
from playfield.nets.action_set import masked_argmax
from playfield.nets.objective_weights import ObjectiveWeights
from playfield.nets.q_network import QNetwork
from playfield.nets.tensors import diverged, to_torch
from playfield.policies.q import ValueNetwork


class EpsilonGreedyActor:
    def __init__(self, runner: EnvRunner, network: ValueNetwork, seed: int) -> None:
        self._runner, self._network = runner, network
        self._device = next(network.parameters()).device
        self._random = PerRowRng(derive(seed, "actions", runner.spec.copies))
        self._noise = np.random.default_rng(derive(seed, "acting noise", 1))
        self.memory = np.zeros((runner.spec.copies, network.memory_size), np.float32)
        """Replaced at each step, never changed."""

    def choose(self, epsilon: float) -> tuple[np.ndarray, Arrays]:
        """An index into the network's menu for each copy, and the network's extras."""
        runner, network = self._runner, self._network
        network.reset_noise(self._noise)
        outputs, self.memory = self._forward(runner.obs, self.memory, runner.facts["fresh"])
        legal = network.action_set.legal(runner.facts.get("legal"), len(outputs))
        with torch.no_grad():
            chosen, extras = network.choose(
                outputs, legal, self._random.uniform, epsilon, ObjectiveWeights()
            )
        if not np.isfinite(extras["values"]).all():
            raise diverged()
        return chosen, extras

    def best_values(
        self, obs: Arrays, mask: np.ndarray | None, fresh: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """The value of the best legal action in the marked rows. Nothing is remembered."""
        network = self._network
        assert isinstance(network, QNetwork)
        seen = {name: part[rows] for name, part in obs.items()}
        outputs, _ = self._forward(seen, self.memory[rows], fresh[rows])
        values = (network.values(outputs) * network.unit).cpu().numpy()
        legal = network.action_set.legal(mask, len(rows))[rows]
        return np.asarray(values[np.arange(len(values)), masked_argmax(values, legal)])

    @torch.no_grad()
    def _forward(
        self, obs: Arrays, memory: np.ndarray, fresh: np.ndarray
    ) -> tuple[torch.Tensor, np.ndarray]:
        given = to_torch({"memory": memory, "fresh": fresh[None]}, self._device)
        outputs, recalled = self._network.forward(to_torch(obs, self._device), **given)
        # Without a copy, each step's memory would keep all the earlier ones alive.
        return outputs, recalled.cpu().numpy().copy()

    def state(self) -> Tree:
        return {
            "random": self._random.counters.copy(),
            "noise": dict(self._noise.bit_generator.state),
            "memory": self.memory,
            **self._runner.state(),
        }

    def restore(self, state: Tree) -> str | None:
        self._random.counters[:] = state["random"]
        self._noise.bit_generator.state = state["noise"]
        self.memory = state["memory"].astype(np.float32).reshape(self.memory.shape)
        return self._runner.restore(state)
