"""The user's `--game.behaviour` function."""

import inspect
from functools import cached_property
from typing import Any

import numpy as np

from playfield.core import usercode
from playfield.core.errors import BadInputError, GameError
from playfield.core.game import Game, Step
from playfield.core.policy import EmulatorHandle
from playfield.core.spaces import join


class OwnBehaviour:
    def __init__(self, reference: str) -> None:
        self._reference = reference

    @cached_property
    def _function(self) -> tuple[Any, bool]:
        """And whether it takes `facts`, which has the copy's `ram`, `screen` and `lives`."""
        function = usercode.load(self._reference)
        parameters = inspect.signature(function).parameters.values()
        return function, sum(p.default is p.empty for p in parameters) > 1

    def __call__(self, game: Game, step: Step, copies: np.ndarray) -> list[np.ndarray]:
        try:
            found = [self._of(game, step, copy) for copy in copies.tolist()]
            if found and not np.isfinite(np.concatenate(found)).all():
                raise ValueError("it must return finite numbers")
        except BadInputError:
            raise
        except Exception as error:
            cause = f"The behaviour function {self._reference} failed: {error!r}."
            raise GameError(cause, trace=usercode.user_traceback(error)) from error
        return found

    def _of(self, game: Game, step: Step, copy: int) -> np.ndarray:
        function, takes_facts = self._function
        given = [join(game.spec.observation_space, (x[copy, 0].copy() for x in step.obs.values()))]
        if takes_facts:
            lives = step.extras.get("lives")
            given.append(EmulatorHandle(game, copy, None if lives is None else int(lives[copy])))
        return np.asarray(function(*given), np.float32).ravel()
