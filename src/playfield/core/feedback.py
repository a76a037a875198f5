"""The Coach contract: whoever watches a learner play, and says good or bad."""

from typing import Protocol

import numpy as np

from playfield.core.game import Game, Step
from playfield.core.state import Tree


class Coach(Protocol):
    scripted: bool
    """Otherwise it is a person, who needs pictures."""

    def watch(self, game: Game, step: Step, values: np.ndarray, clock: float) -> list[int]:
        """See the game after a step. Gives the signals, 1 or -1, that have arrived by `clock`,
        which is the game's own time in seconds. `values` is how the learner rates its actions."""

    def judge(self, game: Game, before: Step, action: np.ndarray, clock: float) -> None:
        """See a decision as it is made, with the game's own observation and action."""

    def state(self) -> Tree: ...

    def restore(self, state: Tree) -> None: ...
