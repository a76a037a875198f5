"""The Policy of a network that values actions."""

from dataclasses import dataclass

import msgspec
import numpy as np
import torch

from playfield.core import limits
from playfield.core.game import Arrays
from playfield.core.policy import Decision, Sight, spread
from playfield.core.settings import parse
from playfield.core.state import Tree
from playfield.games.transforms.view import View
from playfield.nets.action_set import epsilon_greedy
from playfield.nets.multi_objective import MultiObjectiveQNetwork
from playfield.nets.objective_weights import ObjectiveWeights
from playfield.nets.precision import exact_copy
from playfield.nets.q_network import QNetwork
from playfield.nets.settings import QNetworkSettings, ValueNetworkSettings
from playfield.nets.tensors import one_thread
from playfield.nets.torso import OwnNetwork
from playfield.policies.actor_critic import blank_memory, forward_step, network_state, rebuild

ValueNetwork = QNetwork | MultiObjectiveQNetwork


@dataclass(frozen=True)
class QPolicy:
    view: View
    network: ValueNetwork
    exploring: float
    """How much it explores when it is not greedy."""
    greedy: bool = True
    epsilon: float = 0.0
    priorities: ObjectiveWeights = ObjectiveWeights()

    @classmethod
    def frozen(
        cls, view: View, network: ValueNetwork, exploring: float, greedy: bool = True
    ) -> "QPolicy":
        network = exact_copy(network)
        network.reset_noise(None)
        return cls(view, network, exploring, greedy)

    def start(self, rows: int) -> Arrays:
        return blank_memory(self.view, self.network.memory_size, rows)

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        rows, action_set = sight.playing, self.network.action_set
        legal = action_set.legal(sight.legal, len(rows))[rows]
        with torch.no_grad(), one_thread():
            (outputs,) = forward_step(self.view, self.network, sight, memory)
            exploring = None if self.greedy else self.exploring
            chosen, extras = self.network.choose(
                outputs, legal, sight.draw, exploring, self.priorities
            )
        chosen = epsilon_greedy(chosen, legal, self.epsilon, sight.draw)
        actions = self.view.to_game_action(spread(action_set.rows[chosen], rows), memory, rows)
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
    def from_state(cls, state: Tree, view: View, own: OwnNetwork | None) -> "QPolicy":
        objectives = msgspec.convert(state["objectives"], tuple[str, ...])
        if len(objectives) > limits.OBJECTIVES:
            raise ValueError(f"it has more than {limits.OBJECTIVES} objectives")

        def make() -> ValueNetwork:
            if state["kind"] == QNetwork.kind:
                return QNetwork(view, parse(QNetworkSettings, state["network"], "algo."), own)
            settings = parse(ValueNetworkSettings, state["network"], "algo.")
            return MultiObjectiveQNetwork(view, settings, objectives, own)

        exploring = float(np.clip(state["exploring"], 0, 1))
        return cls(view, rebuild(make, state, own), exploring, bool(state["greedy"]))
