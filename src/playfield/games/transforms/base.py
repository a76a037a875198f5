"""A transform is a Game around a Game, working on the whole batch."""

from typing import Any

import numpy as np

from playfield.core.game import Arrays, Game, LastInfo, Step
from playfield.core.state import Tree, fill, snapshot


class Transform(Game):
    """Most subclasses only write `after`, and keep what they remember in `arrays`."""

    def __init__(self, inner: Game) -> None:
        self.inner, self.spec = inner, inner.spec
        self.arrays: dict[str, np.ndarray] = {}

    def remember(self, name: str, array: np.ndarray) -> np.ndarray:
        """Make `array` part of the state. It must only ever be changed in place."""
        self.arrays[name] = array
        return array

    def after(self, step: Step) -> Step:
        """Change what a reset or a step gave. `step.fresh` and `step.moved` say who did what."""
        return step

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        return self.after(self.inner.reset(which, seeds, levels))

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        return self.after(self.inner.step(actions, active))

    def render(self, copy: int) -> np.ndarray:
        return self.inner.render(copy)

    def save(self, copies: np.ndarray) -> Arrays:
        """Only for transforms whose arrays all have a row for each copy."""
        own = {f"{type(self).__name__}:{name}": x[copies] for name, x in self.arrays.items()}
        return self.inner.save(copies) | own

    def load(self, copies: np.ndarray, snapshots: Arrays) -> Step:
        for name, array in self.arrays.items():
            array[copies] = snapshots[f"{type(self).__name__}:{name}"]
        return self.inner.load(copies, snapshots)

    def simulator(self, rows: int) -> Any:
        return self.inner.simulator(rows)

    def text(self, copy: int) -> str | None:
        return self.inner.text(copy)

    def move_names(self, copy: int) -> dict[int, str]:
        return self.inner.move_names(copy)

    def ram(self, copy: int) -> np.ndarray | None:
        return self.inner.ram(copy)

    def last_info(self, copies: np.ndarray) -> LastInfo | None:
        return self.inner.last_info(copies)

    def state(self) -> Tree:
        return {**snapshot(self.arrays), "inner": self.inner.state()}

    def restore(self, state: Tree) -> None:
        # Our own part first: it must hold even if the source turns out to be beyond restoring.
        fill(self.arrays, state)
        self.inner.restore(state["inner"])

    def close(self) -> None:
        self.inner.close()
