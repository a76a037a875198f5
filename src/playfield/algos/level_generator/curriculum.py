"""Tracks that grow as a driver learns to finish them."""

import numpy as np

from playfield.core.game import Game, Step
from playfield.games.builtin.racing.geometry import SEGMENTS
from playfield.games.transforms.base import Transform

_KINDS, _GROWTH = ("random", "bends", "bends", "zigzag"), 2
_STAGES = SEGMENTS // _GROWTH
LEVELS = tuple(f"{kind}:{n}" for n in range(_GROWTH, SEGMENTS + 1, _GROWTH) for kind in _KINDS)
_SMOOTHING, _MASTERED = 0.1, 0.95


class Curriculum(Transform):
    """Around one seat's game on `LEVELS`. Of the level asked for, it keeps only the kind."""

    def __init__(self, inner: Game) -> None:
        super().__init__(inner)
        self._stage = self.remember("stage", np.zeros(1, np.int64))
        self._finish_rate = self.remember("finish_rate", np.zeros(1))

    @property
    def segments(self) -> int:
        return _GROWTH * (1 + int(self._stage[0]))

    def keep_up(self, share: float) -> None:
        """Be at least this share of the way to whole tracks, however the driver does."""
        self._stage[:] = np.clip(int(share * _STAGES), self._stage, _STAGES - 1)

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        return super().reset(which, seeds, self._stage * len(_KINDS) + levels % len(_KINDS))

    def after(self, step: Step) -> Step:
        if step.finished:
            finished = step.finished.metrics["finished"].mean()
            self._finish_rate += _SMOOTHING * (finished - self._finish_rate)
            if self._finish_rate[0] >= _MASTERED:
                self._stage[:], self._finish_rate[:] = np.minimum(self._stage + 1, _STAGES - 1), 0
        return step
