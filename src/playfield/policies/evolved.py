"""The Policy of an evolved network. No torch is needed."""

from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np

from playfield.core.errors import BadInputError, RunError
from playfield.core.game import Arrays
from playfield.core.policy import Decision, Sight, explore, spread
from playfield.core.settings import as_values, parse
from playfield.core.state import Tree
from playfield.games.transforms.view import View
from playfield.nets.flat import BatchedForward, FlatNetwork
from playfield.nets.settings import FlatNetworkSettings

WEIGHTS, _REFERENCE = "evolved", "reference."


@dataclass(frozen=True)
class EvolvedPolicy:
    network: FlatNetwork
    weights: np.ndarray
    genome: Tree = field(default_factory=dict)
    """Where the weights came from, if they can be rebuilt from seeds."""
    greedy: bool = True
    epsilon: float = 0.0

    @cached_property
    def _network(self) -> BatchedForward:
        return BatchedForward(self.network, self.weights[None])

    def start(self, rows: int) -> Arrays:
        return self.network.view.start(rows)

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        view, rows = self.network.view, sight.playing
        seen = view.observe(sight.obs, sight.reward, rows, sight.fresh, memory)
        outputs = spread(self._network.outputs({name: x[rows] for name, x in seen.items()}), rows)
        chosen = self.network.choose(outputs, sight.legal)
        actions = explore(chosen, sight, view.actions, self.epsilon)
        return Decision(view.to_game_action(actions, memory, rows), memory, {"values": outputs})

    def state(self) -> Tree:
        if not np.isfinite(self.weights).all():
            raise RunError("The weights are no longer finite. Start again with a lower --algo.lr.")
        values = as_values(self.network.settings)
        reference = {_REFERENCE + name: part for name, part in self.network.reference.items()}
        return {
            "kind": "evolved",
            "network": {item.name: values[item.name] for item in fields(FlatNetworkSettings)},
            "genome": self.genome,
            "weights": {WEIGHTS: self.weights, **reference},
        }

    @classmethod
    def from_state(cls, state: Tree, view: View, own: object) -> "EvolvedPolicy":
        if own is not None:
            raise BadInputError(
                "This agent was evolved with a built-in network. Leave out network=."
            )
        settings = parse(FlatNetworkSettings, state["network"], "algo.")
        return cls(*unpack(state["weights"], view, settings), state["genome"])


def unpack(
    stored: Arrays, view: View, settings: FlatNetworkSettings
) -> tuple[FlatNetwork, np.ndarray]:
    reference = {name: stored[_REFERENCE + name] for name in view.parts}
    for name, part in view.parts.items():
        found = reference[name]
        if (found.shape[1:], found.dtype) != (part.shape, part.dtype) or not len(found):
            raise ValueError("its reference observations do not fit the game")
    network, weights = FlatNetwork(view, settings, reference), stored[WEIGHTS]
    if (
        weights.shape != (network.size,)
        or weights.dtype != np.float32
        or not np.isfinite(weights).all()
    ):
        raise ValueError("its weights do not fit the network")
    return network, weights
