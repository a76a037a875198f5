"""The innermost Game: the one that holds emulators, environments or a kernel's arrays."""

from typing import ClassVar

import numpy as np

from playfield.core.game import Game, Step
from playfield.games.config import BuildArgs


class Heartbeat:
    """Which copy a source is busy with, and a count that shows that it is getting on.

    In a worker the two cells are shared memory, so that the parent can name a copy that hangs.
    """

    watched: ClassVar[np.ndarray | None] = None
    """Those cells, which every game in a worker marks."""

    def __init__(self, cells: np.ndarray | None = None) -> None:
        cells = self.watched if cells is None else cells
        self.cells = (np.zeros(2, np.int64) if cells is None else cells).data
        """Once it has marked one copy of a batch, a tight loop need only set the first."""

    def mark(self, copy: int) -> None:
        self.cells[0] = copy
        self.cells[1] += 1

    @property
    def copy(self) -> int:
        return self.cells[0]

    @property
    def count(self) -> int:
        return self.cells[1]


class Source(Game):
    """A subclass fills `now` in place; callers get copies of it."""

    skip_obs = False
    """Set during frames that nobody will see, whose observations it may leave out."""
    lends = False
    """Set by a caller that only reads each step, and at once, so it needs no copy."""

    def __init__(self, order: BuildArgs, heartbeat: Heartbeat) -> None:
        self.spec, self.rules, self.heartbeat = order.spec, order.game_config.rules, heartbeat
        self.now = Step.blank(self.spec)

    def result(self) -> Step:
        return self.now if self.lends else self.now.copy()

    def begin_reset(self, which: np.ndarray) -> Step:
        now = self._clear()
        now.fresh[:] = which
        return now

    def begin_step(self, active: np.ndarray) -> Step:
        now = self._clear()
        now.moved[:] = active
        now.frames[:] = active
        return now

    def _clear(self) -> Step:
        now = self.now
        for array in (now.reward, now.terminated, now.truncated, now.moved, now.fresh, now.frames):
            array.fill(0)
        return now
