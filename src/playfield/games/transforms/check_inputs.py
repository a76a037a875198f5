"""A Game in the user's hands. Compiled games check no index, so every call is checked here."""

from typing import Any

import numpy as np

from playfield.core.errors import BadInputError
from playfield.core.game import Arrays, Game, Step
from playfield.games.transforms.base import Transform


def fit(value: Any, shape: tuple[int, ...], dtype: Any, what: str) -> np.ndarray:
    """`value` as an array. One number stands for all, and axes of length 1 may be left out."""
    try:
        given = np.asarray(value)
        shaped = np.full(shape, given) if given.size == 1 else given.reshape(shape)
        if shaped.dtype.kind in "biuf" and np.isfinite(shaped).all():
            converted = shaped.astype(dtype, order="C")
            if (converted == shaped).all():
                return converted
    except ValueError:
        pass
    raise BadInputError(
        f"{what} must be {np.dtype(dtype)} of shape {shape}, not {repr(value)[:80]}."
    )


def checked_actions(
    layout: Any, actions: Any, choosing: np.ndarray, legal: np.ndarray | None
) -> np.ndarray:
    """Actions [*choosing.shape, width], with zeros for whoever is not choosing."""
    rows = fit(actions, (*choosing.shape, layout.width), layout.dtype, "The actions")
    rows[~choosing] = 0
    choices = rows[..., : len(layout.sizes)]
    if ((choices < 0) | (choices >= layout.sizes) | (choices % 1 != 0)).any():
        raise BadInputError(f"An action is outside {layout.space}. Choices count from 0.")
    if legal is not None and not layout.allows(legal[choosing], rows[choosing]).all():
        raise BadInputError("An action is not legal. Choose among those that `legal` marks.")
    return rows


class CheckInputs(Transform):
    """Arguments that are left out mean every copy, seeds from 0 and the first level."""

    def __init__(self, inner: Game) -> None:
        super().__init__(inner)
        blank = Step.blank(self.spec)
        self._over = self.remember("over", np.ones(self.spec.copies, bool))
        self._choosing = self.remember("choosing", blank.to_act)
        self._legal = None if blank.legal is None else self.remember("legal", blank.legal)

    def reset(self, which: Any = True, seeds: Any = None, levels: Any = 0) -> Step:
        each = self._over.shape
        levels = fit(levels, each, np.int64, "levels")
        if ((levels < 0) | (levels >= max(1, len(self.spec.levels)))).any():
            raise BadInputError("A level is an index into spec.levels, or 0 if there are none.")
        seeds = fit(np.arange(*each) if seeds is None else seeds, each, np.uint64, "seeds")
        return super().reset(fit(which, each, bool, "which"), seeds, levels)

    def step(self, actions: Any, active: Any = True) -> Step:
        active = fit(active, self._over.shape, bool, "active")
        if len(over := np.flatnonzero(active & self._over)):
            raise BadInputError(
                f"Copy {over[0]} has no game under way. Reset it, or leave it out of `active`."
            )
        choosing = self._choosing & active[:, None]
        rows = checked_actions(self.spec.actions, actions, choosing, self._legal)
        return super().step(rows, active)

    def save(self, copies: Any) -> Arrays:
        return super().save(self._indices(copies))

    def load(self, copies: Any, snapshots: Arrays) -> Step:
        copies = self._indices(copies)
        if any(len(rows) != len(copies) for rows in snapshots.values()):
            raise BadInputError(f"Give one snapshot for each of the {len(copies)} copies.")
        return super().load(copies, snapshots)

    def _indices(self, copies: Any) -> np.ndarray:
        indices = fit(copies, (np.size(copies),), np.int64, "copies")
        if ((indices < 0) | (indices >= self.spec.copies)).any():
            raise BadInputError(f"The copies are 0 to {self.spec.copies - 1}, not {copies!r}.")
        return indices

    def after(self, step: Step) -> Step:
        changed = step.moved | step.fresh
        self._over[changed] = step.ended[changed]
        self._choosing[changed] = (step.to_act & ~step.terminated & ~step.truncated)[changed]
        if self._legal is not None:
            self._legal[:] = step.legal
        return step

    def render(self, copy: int) -> np.ndarray:
        if copy not in range(self.spec.copies):
            raise BadInputError(f"There is no copy {copy!r}. They count from 0.")
        return super().render(copy)
