"""Exploration bonuses: c / sqrt(n + 0.01) for something that was met n times before."""

from dataclasses import replace

import numpy as np

from playfield.core.errors import BadInputError
from playfield.core.game import Game, Step
from playfield.games.settings import TrainingWrappers
from playfield.games.transforms.base import Transform
from playfield.games.transforms.images import find_images, shrink, taps

_FURTHEST_POSITION = 2**15
_SIDE = 42


class _Bonus(Transform):
    """Counts outlive games. Each game's total bonus is reported beside its raw score."""

    def __init__(
        self, inner: Game, wrappers: TrainingWrappers, name: str, counts: tuple[int, ...]
    ) -> None:
        super().__init__(inner)
        self._name, self._size = name, getattr(wrappers, name)
        self.spec = replace(self.spec, metrics=(*self.spec.metrics, name))
        tables = max(1, len(self.spec.levels)) if wrappers.bonus_per_level else 1
        self._counts = self.remember("counts", np.zeros((tables, *counts), np.int64))
        self._total = self.remember("total", np.zeros(self.spec.copies))

    def visit(self, step: Step, table: np.ndarray) -> np.ndarray:
        """Count what the copies that moved have met, and return how often it was met before."""
        raise NotImplementedError

    def after(self, step: Step) -> Step:
        self._total[step.fresh] = 0
        table = step.extras["level"][step.moved] % len(self._counts)
        bonus = self._size / np.sqrt(self.visit(step, table) + 0.01)
        step.reward[step.moved] += bonus[:, None, None]
        self._total[step.moved] += bonus
        if step.finished:
            step.finished.metrics[self._name] = self._total[step.finished.copy]
        return step


class PositionBonus(_Bonus):
    """The position is the raw score so far, which in a side-scroller is the distance run."""

    def __init__(self, inner: Game, wrappers: TrainingWrappers) -> None:
        super().__init__(inner, wrappers, "position_bonus", (2 * _FURTHEST_POSITION + 1,))

    def visit(self, step: Step, table: np.ndarray) -> np.ndarray:
        position = step.extras["score"][step.moved].clip(-_FURTHEST_POSITION, _FURTHEST_POSITION)
        bins = (table, np.floor(position).astype(np.int64) + _FURTHEST_POSITION)
        before = self._counts[bins]
        np.add.at(self._counts, bins, 1)
        return np.asarray(before)


class PixelBonus(_Bonus):
    """A pseudo-count (Bellemare et al. 2016) from one histogram for each pixel of a grey frame."""

    def __init__(self, inner: Game, wrappers: TrainingWrappers, layout: str) -> None:
        super().__init__(inner, wrappers, "pixel_bonus", (_SIDE * _SIDE, 256))
        images = find_images(self.spec.parts, layout)
        if not images:
            raise BadInputError(f"{self.spec.name} shows no picture. Leave out --game.pixel-bonus.")
        self._part, self._format = next(iter(images.items()))
        self._taps = taps(self._format.height, _SIDE), taps(self._format.width, _SIDE)

    def visit(self, step: Step, table: np.ndarray) -> np.ndarray:
        images = self._format.standard(step.obs[self._part][step.moved, 0])
        if self._format.channels != 3:
            images = images.mean(axis=3, keepdims=True).astype(np.uint8)
        small = np.empty((len(images), _SIDE, _SIDE, 1), np.uint8)
        shrink(images, np.ones(len(images), bool), *self._taps, small)
        bins = (table[:, None], np.arange(_SIDE * _SIDE), small.reshape(-1, _SIDE * _SIDE))
        before = pseudo_count(self._counts[bins], self._counts[table, 0].sum(axis=1))
        np.add.at(self._counts, bins, 1)
        return before


def pseudo_count(seen: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """From how often each pixel had its shade, [n, pixels], in `frames` [n] earlier frames.

    With p the product of those frequencies and p' the same after one more sighting, the count is
    p (1 - p') / (p' - p). The products underflow, so this works in logarithms.
    """
    frames = frames[:, None]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        log_after = np.log((seen + 1) / (frames + 1)).sum(axis=1)
        gain = log_after - np.log(seen / np.maximum(frames, 1)).sum(axis=1)
        return np.where(gain > 0, -np.expm1(log_after) / np.expm1(gain), np.inf)
