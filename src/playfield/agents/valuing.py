"""The Policy of a network that values actions."""

from dataclasses import dataclass

import msgspec
import numpy as np
import torch

from playfield.agents.menu import sometimes_random
from playfield.agents.modular import ModularNetwork
from playfield.agents.precision import exact_copy
from playfield.agents.priorities import Priorities
from playfield.agents.q_network import QNetwork
from playfield.agents.settings import QNetworkSettings, ValueNetworkSettings
from playfield.agents.tensors import one_thread
from playfield.agents.towers import OwnNetwork
from playfield.agents.trained import blank_memory, network_state, rebuild, think
from playfield.core import limits
from playfield.core.game import Arrays
from playfield.core.policy import Decision, Sight, spread
from playfield.core.settings import parse
from playfield.core.state import Tree
from playfield.games.transforms.view import View

ValueNetwork = QNetwork | ModularNetwork


@dataclass(frozen=True)
class ValuePolicy:
    view: View
    network: ValueNetwork
    exploring: float
    """How much it explores when it is not greedy."""
    greedy: bool = True
    epsilon: float = 0.0
    priorities: Priorities = Priorities()

    @classmethod
    def frozen(
        cls, view: View, network: ValueNetwork, exploring: float, greedy: bool = True
    ) -> "ValuePolicy":
        network = exact_copy(network)
        network.shake(None)
        return cls(view, network, exploring, greedy)

    def start(self, rows: int) -> Arrays:
        return blank_memory(self.view, self.network.memory_size, rows)

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        rows, menu = sight.playing, self.network.menu
        legal = menu.legal(sight.legal, len(rows))[rows]
        with torch.no_grad(), one_thread():
            (outputs,) = think(self.view, self.network, sight, memory)
            exploring = None if self.greedy else self.exploring
            chosen, extras = self.network.choose(
                outputs, legal, sight.draw, exploring, self.priorities
            )
        chosen = sometimes_random(chosen, legal, self.epsilon, sight.draw)
        actions = self.view.press(spread(menu.rows[chosen], rows), memory, rows)
        return Decision(actions, memory, {name: spread(x, rows) for name, x in extras.items()})

    def state(self) -> Tree:
        network = self.network
        shape = QNetworkSettings if isinstance(network, QNetwork) else ValueNetworkSettings
        return {
            "kind": network.kind,
            "exploring": self.exploring,
            "greedy": self.greedy,
            "objectives": list(network.objectives),
            **network_state(network, shape),
        }

    @classmethod
    def from_state(cls, state: Tree, view: View, own: OwnNetwork | None) -> "ValuePolicy":
        objectives = msgspec.convert(state["objectives"], tuple[str, ...])
        if len(objectives) > limits.OBJECTIVES:
            raise ValueError(f"it has more than {limits.OBJECTIVES} objectives")

        def make() -> ValueNetwork:
            if state["kind"] == QNetwork.kind:
                return QNetwork(view, parse(QNetworkSettings, state["network"], "algo."), own)
            settings = parse(ValueNetworkSettings, state["network"], "algo.")
            return ModularNetwork(view, settings, objectives, own)

        exploring = float(np.clip(state["exploring"], 0, 1))
        return cls(view, rebuild(make, state, own), exploring, bool(state.get("greedy", True)))
