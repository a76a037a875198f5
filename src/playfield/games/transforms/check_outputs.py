"""Stops play at the first sign of a faulty game, naming the copy and the step."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from playfield.core.errors import GameError
from playfield.core.flags import all_set, any_set
from playfield.core.game import Game, GameSpec, Step
from playfield.core.spaces import categories
from playfield.games.transforms.base import Transform


class StepValidator:
    """Refuses values that no network could use."""

    def __init__(self, spec: GameSpec) -> None:
        parts, self._actions = spec.parts, spec.actions
        self._floats = [name for name in parts if np.dtype(parts[name].dtype).kind == "f"]
        self._categories = {
            name: _ends(part) for name, part in parts.items() if not isinstance(part, spaces.Box)
        }

    def check(self, step: Step) -> None:
        if not all_set(finite := np.isfinite(step.reward)):
            _refuse(~finite, "its reward was NaN or infinite.")
        for name in self._floats:
            if not all_set(finite := np.isfinite(step.obs[name])):
                _refuse(~finite, f"its observation '{name}' held NaN or infinity.")
        for name, (low, high) in self._categories.items():
            values = step.obs[name].reshape(*step.to_act.shape, -1)
            if any_set(outside := (values < low) | (values > high)):
                outside &= (step.moved | step.fresh)[:, None, None]
                _refuse(outside, f"its observation '{name}' was outside its space.")
        if step.legal is not None:
            changed = step.moved | step.fresh
            choosing = step.to_act & ~(step.terminated | step.truncated) & changed[:, None]
            _refuse(
                self._actions.empty_masks(step.legal) & choosing,
                "its action mask allowed no action. Allow one, or end the game.",
            )


def _ends(part: Space[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The first and last category of each element, in the part's own dtype, which is quickest."""
    low, count = categories(part)
    return low.astype(part.dtype), (low + count - 1).astype(part.dtype)


class CheckOutputs(Transform):
    def __init__(self, inner: Game) -> None:
        super().__init__(inner)
        self._steps = self.remember("steps", np.zeros(self.spec.copies, np.int64))
        self._validator = StepValidator(self.spec)

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        return self._checked("in the reset after its step", self.inner.reset, which, seeds, levels)

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        self._steps += active
        return self._checked("at its step", self.inner.step, actions, active)

    def _checked(self, when: str, call: Callable[..., Step], *arguments: np.ndarray) -> Step:
        try:
            step = call(*arguments)
            self._validator.check(step)
        except GameError as error:
            copy = error.copy or 0
            who = f"Copy {copy} of" if error.copy is not None else "The game"
            raise GameError(
                f"{who} {self.spec.name} failed {when} {self._steps[copy]}: {error.cause}",
                error.copy,
                error.trace,
            ) from error.__cause__
        return step


def _refuse(wrong: np.ndarray, cause: str) -> None:
    if any_set(wrong):
        raise GameError(cause, int(np.argwhere(wrong)[0, 0]))
