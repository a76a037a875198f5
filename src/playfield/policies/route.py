"""Go-Explore's result: one list of actions from one start. It cannot react to anything."""

import math
from dataclasses import dataclass

import numpy as np

from playfield.core.errors import BadInputError
from playfield.core.game import Arrays
from playfield.core.policy import Decision, Sight
from playfield.core.state import Tree
from playfield.games.transforms.view import View


@dataclass(frozen=True)
class Route:
    seed: int
    """It starts as the first game of an evaluation with this seed does."""
    actions: np.ndarray  # [steps, width]
    score: float
    greedy: bool = True
    epsilon: float = 0.0

    def start(self, rows: int) -> Arrays:
        return {"played": np.zeros(rows, np.int64)}

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        (played := memory["played"])[sight.fresh] = 0
        actions = self.actions[played.clip(max=len(self.actions) - 1)]
        played += sight.playing
        return Decision(actions, memory)

    def state(self) -> Tree:
        weights = {"actions": self.actions}
        return {"kind": "route", "seed": self.seed, "score": self.score, "weights": weights}

    @classmethod
    def from_state(cls, state: Tree, view: View, own: object) -> "Route":
        if own is not None:
            raise BadInputError("A route has no network. Leave out network=.")
        layout = view.actions
        actions, seed, score = (
            state["weights"]["actions"],
            int(state["seed"]),
            float(state["score"]),
        )
        if actions.ndim != 2 or not len(actions) or not layout.holds(actions).all():
            raise ValueError("its actions do not fit the game")
        if not (0 <= seed < 2**63 and math.isfinite(score)):
            raise ValueError("its start or its score is damaged")
        return cls(seed, actions.astype(layout.dtype), score)
