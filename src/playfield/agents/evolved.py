"""The Policy of an evolved network. No torch is needed."""

from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np

from playfield.agents.brains import Brain, Population
from playfield.agents.settings import BrainSettings
from playfield.core.errors import BadInputError, RunError
from playfield.core.game import Arrays
from playfield.core.policy import Decision, Sight, explore, spread
from playfield.core.settings import as_values, parse
from playfield.core.state import Tree
from playfield.games.transforms.view import View

WEIGHTS, _REFERENCE = "evolved", "reference."


@dataclass(frozen=True)
class EvolvedPolicy:
    brain: Brain
    weights: np.ndarray
    genome: Tree = field(default_factory=dict)
    """Where the weights came from, if they can be rebuilt from seeds."""
    greedy: bool = True
    epsilon: float = 0.0

    @cached_property
    def _network(self) -> Population:
        return Population(self.brain, self.weights[None])

    def start(self, rows: int) -> Arrays:
        return self.brain.view.start(rows)

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        view, rows = self.brain.view, sight.playing
        seen = view.see(sight.obs, sight.reward, rows, sight.fresh, memory)
        outputs = spread(self._network.outputs({name: x[rows] for name, x in seen.items()}), rows)
        chosen = self.brain.choose(outputs, sight.legal)
        actions = explore(chosen, sight, view.actions, self.epsilon)
        return Decision(view.press(actions, memory, rows), memory, {"values": outputs})

    def state(self) -> Tree:
        if not np.isfinite(self.weights).all():
            raise RunError("The weights are no longer finite. Start again with a lower --algo.lr.")
        values = as_values(self.brain.settings)
        reference = {_REFERENCE + name: part for name, part in self.brain.reference.items()}
        return {
            "kind": "evolved",
            "network": {item.name: values[item.name] for item in fields(BrainSettings)},
            "genome": self.genome,
            "weights": {WEIGHTS: self.weights, **reference},
        }

    @classmethod
    def from_state(cls, state: Tree, view: View, own: object) -> "EvolvedPolicy":
        if own is not None:
            raise BadInputError(
                "This agent was evolved with a built-in network. Leave out network=."
            )
        settings = parse(BrainSettings, state["network"], "algo.")
        return cls(*unpack(state["weights"], view, settings), state["genome"])


def unpack(stored: Arrays, view: View, settings: BrainSettings) -> tuple[Brain, np.ndarray]:
    reference = {name: stored[_REFERENCE + name] for name in view.parts}
    for name, part in view.parts.items():
        found = reference[name]
        if (found.shape[1:], found.dtype) != (part.shape, part.dtype) or not len(found):
            raise ValueError("its reference observations do not fit the game")
    brain, weights = Brain(view, settings, reference), stored[WEIGHTS]
    if (
        weights.shape != (brain.size,)
        or weights.dtype != np.float32
        or not np.isfinite(weights).all()
    ):
        raise ValueError("its weights do not fit the network")
    return brain, weights
