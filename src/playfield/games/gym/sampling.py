"""Random play of a game for a moment, to see how quick it is and what values it shows."""

import time
from collections.abc import Callable
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from playfield.core.errors import GameError
from playfield.core.game import Game, Step
from playfield.core.seeding import PerRowRng, derive
from playfield.games.config import GameInfo

_MOST_STEPS = 200
_MOST_SECONDS = 0.5
_KEPT_BYTES = 20_000_000


class GameClock:
    """Runs only inside the functions that it times. Beside one copy of a quick game, our own work
    for the batch would be most of a step."""

    def __init__(self) -> None:
        self._seconds = 0.0

    def __call__(self) -> float:
        return self._seconds

    def timing(self, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def timed(argument: Any) -> Any:
            start = time.perf_counter()
            result = function(argument)
            self._seconds += time.perf_counter() - start
            return result

        return timed


class Sample:
    """Times are medians, which a warm-up or another busy process hardly moves."""

    def __init__(self, game: Game, clock: Callable[[], float] = time.perf_counter) -> None:
        self._clock = clock
        self._game, copies = game, game.spec.copies
        self._everyone, self._levels = np.ones(copies, bool), np.zeros(copies, np.int64)
        self._choosers = self._everyone.repeat(game.spec.seats)
        self._random = PerRowRng(derive(0, "trial", len(self._choosers)))
        self._step_seconds: list[float] = []
        self._reset_seconds: list[float] = []
        self.steps: list[Step] = []
        """What the first resets and steps gave."""

    def start(self, seeds: np.ndarray) -> None:
        """Not timed, as the first reset also builds the game."""
        self._keep(self._game.reset(self._everyone, seeds, self._levels))

    def _keep(self, step: Step, least: int = 16) -> None:
        self.now, size = step, sum(part.nbytes for part in step.obs.values())
        if len(self.steps) < least or size * len(self.steps) < _KEPT_BYTES:
            self.steps.append(step)

    def step(self) -> None:
        layout, now = self._game.spec.actions, self.now
        legal = None if now.legal is None else np.concatenate(now.legal)
        if legal is not None and layout.empty_masks(legal)[now.to_act.ravel()].any():
            raise GameError("its action mask allowed no action.")
        self._play(layout.random(self._random, legal, self._choosers))

    def _play(self, rows: np.ndarray) -> None:
        actions, start = rows.reshape(*self.now.to_act.shape, -1), self._clock()
        step = self._game.step(actions, self._everyone)
        self._step_seconds.append(self._clock() - start)
        self._keep(step)

    def play_on(self) -> None:
        """Through as many games as fit, unless the steps so far have used up the time."""
        end = time.perf_counter() + _MOST_SECONDS - sum(self._step_seconds)
        # Drawn all at once, so that less of our own work comes between the game's steps.
        every = np.ones(_MOST_STEPS * len(self._choosers), bool)
        random = PerRowRng(derive(0, "trial moves", len(every)))
        moves = np.split(self._game.spec.actions.random(random, None, every), _MOST_STEPS)
        while len(self._step_seconds) < _MOST_STEPS and time.perf_counter() < end:
            if (ended := self.now.ended).any():
                seeds = derive(len(self._step_seconds), "trial games", len(ended))
                start = self._clock()
                step = self._game.reset(ended, seeds, self._levels)
                self._reset_seconds.append(self._clock() - start)
                self._keep(step)
            if self._game.spec.masked:
                self.step()
            else:
                self._play(moves.pop())

    def findings(self, game_info: GameInfo) -> GameInfo:
        parts = game_info.spec.parts
        seen = {name: np.concatenate([step.obs[name] for step in self.steps]) for name in parts}
        return replace(
            game_info,
            step_seconds=self._seconds(),
            binary=tuple(name for name, x in seen.items() if ((x == 0) | (x == 1)).all()),
            shaded=tuple(name for name, x in seen.items() if _is_shaded(x, parts[name])),
        )

    def _seconds(self) -> float:
        if not (steps := len(self._step_seconds)):
            return 0.0
        seconds = median(self._step_seconds)
        if resets := len(self._reset_seconds):
            seconds += median(self._reset_seconds) * resets / steps
        return seconds / len(self._everyone)


def _is_shaded(seen: np.ndarray, part: Space[Any]) -> bool:
    if not isinstance(part, spaces.Box) or part.dtype.kind != "f" or len(part.shape) < 2:
        return False
    low, high = float(part.low.min()), float(part.high.max())
    with np.errstate(all="ignore"):
        shades = (seen.astype(np.float64) - low) * np.divide(255, high - low)
        slack = max(1e-3, 255 * float(np.finfo(part.dtype).eps))
        exact = (abs(shades - shades.round().clip(0, 255)) < slack).all()
    if not (exact and ((shades > 0.5) & (shades < 254.5)).any()):
        return False
    from playfield.games.transforms.images import ImageFormat  # numba is slow to load

    return ImageFormat.of(part) is not None
