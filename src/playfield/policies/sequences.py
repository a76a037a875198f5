"""JERK's Policy: for each level, the best sequence of presses that it found."""

import zlib
from dataclasses import dataclass

import numpy as np

from playfield.core.errors import BadInputError
from playfield.core.game import Arrays
from playfield.core.policy import Decision, Sight
from playfield.core.state import Tree
from playfield.games.transforms.view import View


def opening_of(obs: Arrays, row: int) -> int:
    """A level is known by its first observation, as its number depends on who lists it."""
    return zlib.crc32(b"".join(part[row].tobytes() for part in obs.values()))


@dataclass(frozen=True)
class SequencePolicy:
    buttons: int
    openings: np.ndarray  # [levels], the best level first
    presses: np.ndarray  # [levels, steps] of button masks, ending in none
    greedy: bool = True
    epsilon: float = 0.0

    def start(self, rows: int) -> Arrays:
        return {"level": np.zeros(rows, np.int64), "played": np.zeros(rows, np.int64)}

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        level, played = memory["level"], memory["played"]
        for row in np.flatnonzero(sight.fresh).tolist():
            level[row], played[row] = (self.openings == opening_of(sight.obs, row)).argmax(), 0
        masks = self.presses[level, played.clip(max=self.presses.shape[1] - 1)]
        played += sight.playing
        actions = masks[:, None] >> np.arange(self.buttons) & 1
        if self.epsilon:
            uniform = sight.random.uniform(1 + self.buttons, sight.playing)
            actions = np.where(uniform[:, :1] < self.epsilon, uniform[:, 1:] < 0.5, actions)
        return Decision(actions, memory)

    def state(self) -> Tree:
        weights = {"openings": self.openings, "presses": self.presses}
        return {"kind": "sequences", "buttons": self.buttons, "weights": weights}

    @classmethod
    def from_state(cls, state: Tree, view: View, own: object) -> "SequencePolicy":
        if own is not None:
            raise BadInputError("This agent has no network. Leave out network=.")
        openings, presses = state["weights"]["openings"], state["weights"]["presses"]
        if (
            presses.ndim != 2
            or not presses.size
            or openings.shape != presses.shape[:1]
            or state["buttons"] != view.pad
        ):
            raise ValueError("its sequences do not fit the game")
        return cls(view.pad, openings, presses.astype(np.int64))
