"""Writing the observations of many copies into a Step, with the checks done a batch at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from playfield.core.errors import GameError
from playfield.core.game import GameSpec, Step
from playfield.core.spaces import ROOT
from playfield.games.gym.results import blame, cast, write, write_observation

_WHOLE_NUMBERS = frozenset({int, np.int64})


class _Part:
    """One array of the observation. A value that is not yet of its dtype waits for `flush`."""

    def __init__(self, name: str, array: np.ndarray) -> None:
        self._array, self._what = array, f"observation '{name}'"
        self._copies: list[int] = []
        self._waiting: list[Any] = []
        self.write = self._writer()

    def _writer(self) -> Callable[[int, Any], None]:
        """A closure, since its variables are quicker to reach than attributes."""
        array, copies, waiting = self._array, self._copies, self._waiting
        slots, shape, ndarray = [row[0, ...] for row in array], array.shape[2:], np.ndarray
        dtype = np.dtype(array.dtype.str)  # NumPy's own instance, which an unpickled one is not

        def write_one(copy: int, value: Any) -> None:
            kind = type(value)
            if kind is ndarray and value.dtype is dtype and value.shape == shape:
                slots[copy][...] = value
                return
            try:  # a copy, as the game may go on to reuse its buffer
                waiting.append(value if kind in _WHOLE_NUMBERS else np.array(value))
                copies.append(copy)
            except ValueError:
                write(array, copy, value, self._what)

        return write_one

    def flush(self) -> None:
        if not self._copies:
            return
        copies, waiting = self._copies.copy(), self._waiting.copy()
        self._copies.clear()
        self._waiting.clear()
        try:
            if (given := np.array(waiting)).shape[1:] == self._array.shape[2:]:
                self._array[copies, 0] = cast(given, self._array.dtype, self._what)
                return
        except (ValueError, GameError):
            pass
        for copy, value in zip(copies, waiting, strict=True):  # to find the one at fault
            try:
                write(self._array, copy, value, self._what)
            except GameError as error:
                raise blame(error, copy) from None


class ObservationWriter:
    """For the first seat. Call `write(copy, obs)` for each copy, and then `flush`."""

    write: Callable[[int, Any], None]

    def __init__(self, now: Step, spec: GameSpec) -> None:
        self._now, self._spec, space = now, spec, spec.observation_space
        self._parts = [_Part(name, array) for name, array in now.obs.items()]
        self._keys = list(space.spaces) if isinstance(space, spaces.Dict) else []
        if spec.parts.get(ROOT) is space:
            self.write = self._parts[0].write
        elif self._keys == list(now.obs):
            self.write = self._write_entries
        else:
            self.write = self._write_nested

    def _write_entries(self, copy: int, obs: Any) -> None:
        try:
            values = [obs[key] for key in self._keys]
        except (KeyError, IndexError, TypeError, ValueError):
            return self._write_nested(copy, obs)  # which says what is wrong
        for part, value in zip(self._parts, values):  # noqa: B905 - `strict` is slow
            part.write(copy, value)

    def _write_nested(self, copy: int, obs: Any) -> None:
        write_observation(self._now, self._spec, copy, obs)

    def flush(self) -> None:
        for part in self._parts:
            part.flush()
