"""Choosing actions in training, with a network that values them."""

import numpy as np
import torch

from playfield.agents.menu import best
from playfield.agents.priorities import Priorities
from playfield.agents.q_network import QNetwork
from playfield.agents.tensors import diverged, to_torch
from playfield.agents.valuing import ValueNetwork
from playfield.algos.player import Player
from playfield.core.game import Arrays
from playfield.core.seeding import Streams, derive
from playfield.core.state import Tree


class Explorer:
    def __init__(self, player: Player, network: ValueNetwork, seed: int) -> None:
        self._player, self._network = player, network
        self._device = next(network.parameters()).device
        self._random = Streams(derive(seed, "actions", player.spec.copies))
        self._noise = np.random.default_rng(derive(seed, "acting noise", 1))
        self.memory = np.zeros((player.spec.copies, network.memory_size), np.float32)
        """Replaced at each step, never changed."""

    def choose(self, epsilon: float) -> tuple[np.ndarray, Arrays]:
        """An index into the network's menu for each copy, and the network's extras."""
        player, network = self._player, self._network
        network.shake(self._noise)
        outputs, self.memory = self._think(player.obs, self.memory, player.facts["fresh"])
        legal = network.menu.legal(player.facts.get("legal"), len(outputs))
        with torch.no_grad():
            chosen, extras = network.choose(
                outputs, legal, self._random.uniform, epsilon, Priorities()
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
        outputs, _ = self._think(seen, self.memory[rows], fresh[rows])
        values = (network.values(outputs) * network.unit).cpu().numpy()
        legal = network.menu.legal(mask, len(rows))[rows]
        return np.asarray(values[np.arange(len(values)), best(values, legal)])

    @torch.no_grad()
    def _think(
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
            **self._player.state(),
        }

    def restore(self, state: Tree) -> str | None:
        self._random.counters[:] = state["random"]
        self._noise.bit_generator.state = state["noise"]
        self.memory = state["memory"].astype(np.float32).reshape(self.memory.shape)
        return self._player.restore(state)
