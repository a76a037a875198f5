"""The innermost Game: the one that holds emulators, environments or a kernel's arrays."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from playfield.core.game import Arrays, Game, Step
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
    forks = False
    """Set by a caller whose snapshots stay in this process, and go back only into the copy and the
    game that they came from. They may then hold live objects, which is quicker."""

    def __init__(self, order: BuildArgs, heartbeat: Heartbeat) -> None:
        self.spec, self.rules, self.heartbeat = order.spec, order.game_config.rules, heartbeat
        self.order, self.now = order, Step.blank(self.spec)
        self._simulator: Any = None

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

    def save(self, copies: np.ndarray) -> Arrays:
        return self._save(copies) | {name: array[copies] for name, array in self._shown_arrays()}

    def load(self, copies: np.ndarray, snapshots: Arrays) -> Step:
        self._load(copies, snapshots)
        self._clear()
        for name, array in self._shown_arrays():
            array[copies] = snapshots[name]
        return self.result()

    def _save(self, copies: np.ndarray) -> Arrays:
        """All but what `now` shows."""
        return super().save(copies)

    def _load(self, copies: np.ndarray, snapshots: Arrays) -> None:
        super().load(copies, snapshots)

    def _shown_arrays(self) -> list[tuple[str, np.ndarray]]:
        kept = ("obs:", "extras:", "legal", "to_act")
        return [(name, array) for name, array in self.now.arrays() if name.startswith(kept)]

    def simulator(self, rows: int) -> Any:
        from playfield.games.simulator import Simulator

        if self._simulator is None or self._simulator.rows < rows:
            self._close_simulator()
            order = replace(self.order, spec=replace(self.spec, copies=rows), render="")
            self._simulator = Simulator(
                order.spec, self.rules, lambda: type(self)(order, self.heartbeat)
            )
        return self._simulator

    def _close_simulator(self) -> None:
        if self._simulator is not None:
            self._simulator.close()

    def _clear(self) -> Step:
        now = self.now
        for array in (now.reward, now.terminated, now.truncated, now.moved, now.fresh, now.frames):
            array.fill(0)
        return now
