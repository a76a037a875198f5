"""A backward curriculum (Salimans and Chen 2018): games start from points along demonstrations,
at first just before a reward, and further back as the learner keeps up.

The demonstrations are cut at their rewards into stages, which are practised from first to last. A
real game gains nothing from a late stage until it can get through the early ones.
"""

import math

import numpy as np

from playfield.core.game import EpisodeResults, Game, Step
from playfield.core.seeding import PerRowRng, derive
from playfield.core.state import join_rows, take_rows
from playfield.games.demonstrations import Demonstrations
from playfield.games.transforms.base import Transform

_SHORTEST_STAGE = 0.05
_WINDOW_OF_A_STAGE, _SHARE_IN_WINDOW = 0.25, 0.5
_SUCCESSES_A_STAGE, _FAILURES_A_SUCCESS = 300, 20
"""Failures count a little too, so that one hard place cannot stop it for good."""
_GRACE_STEPS, _SLOWER = 30, 1.25


class DemoStarts(Transform):
    """Such a game is cut off when it falls behind its demonstration, and is never scored."""

    def __init__(self, inner: Game, demos: Demonstrations, share: float, seed: int) -> None:
        """They get `share` of the steps."""
        super().__init__(inner)
        copies = self.spec.copies
        # All copies but one play only one kind of game, as a real game may go on for ever.
        self._share = (share * copies - np.arange(copies)[::-1]).clip(0, 1)
        gains, points, rewarded, first = [], [], [], 0
        for game in demos.games:
            reward, steps = game.reward.sum(axis=1), len(game.actions)
            gains.append(np.append(0, reward.clip(0).cumsum()))
            rewarded += ((np.flatnonzero(reward > 0) + 1) / steps).tolist()
            for t, snapshot in game.snapshots.items():
                points.append((t / steps, first + t, first + steps, reward.sum(), snapshot))
            first += steps + 1
        *columns, snapshots = zip(*sorted(points, key=lambda point: point[:2]), strict=True)
        self._way, self._first, self._last, self._total = map(np.array, columns)
        self._snapshots, self._gains = join_rows(snapshots), np.concatenate(gains)
        self._random = PerRowRng(derive(seed, "demonstration starts", copies))
        self.remember("random", self._random.counters)
        self._bounds = np.unique(np.searchsorted(self._way, _stage_bounds(rewarded)))
        self._progress = self.remember("progress", np.zeros(1))
        """In stages."""
        self._point = self.remember("point", np.full(copies, -1))
        """Where each copy's game began, or -1 at the real start."""
        self._played = self.remember("played", np.zeros(copies, np.int64))
        self._earned, self._owed = (self.remember(x, np.zeros(copies)) for x in ("earned", "owed"))

    def _spans(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """Of the points that are being practised, and of all up to their stage's end."""
        stage, done = divmod(float(self._progress[0]), 1)
        if stage + 1 >= len(self._bounds):
            return (everywhere := (0, len(self._way))), everywhere
        first, beyond = self._bounds[int(stage) : int(stage) + 2].tolist()
        width = math.ceil(_WINDOW_OF_A_STAGE * (beyond - first))
        front = round(first + (1 - done) * (beyond - first - width))
        return (front, front + width), (0, beyond)

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        step = self.inner.reset(which, seeds, levels)
        self._point[which], self._played[which], self._earned[which] = -1, 0, 0
        chosen = which & ((self._owed > 0) | (self._share == 1))
        if not len(copies := np.flatnonzero(chosen)):
            return step
        where, near = self._random.uniform(2, chosen)[copies].T
        spans = np.where(near[:, None] < _SHARE_IN_WINDOW, *self._spans())
        first, beyond = spans.T
        self._point[copies] = points = (first + where * (beyond - first)).astype(int)
        # The new game keeps its own sticky actions, and whatever else the recording did not have.
        own, recorded = self.inner.save(copies), take_rows(self._snapshots, points)
        shared = own.keys() & recorded.keys()
        own |= {name: recorded[name] for name in shared if not name.endswith(("chance", ":steps"))}
        loaded = self.inner.load(copies, own)
        loaded.fresh[:] = step.fresh
        return loaded

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        step, point = self.inner.step(actions, active), self._point
        following = step.moved & (point >= 0)
        self._owed += self._share * step.moved - following
        self._played += step.moved
        self._earned += step.extras["raw_reward"].clip(0)
        first, last = self._first[point], self._last[point]
        due = np.minimum(
            first + ((self._played - _GRACE_STEPS).clip(0) / _SLOWER).astype(int), last
        )
        is_behind = self._earned < self._gains[due] - self._gains[first] - 1e-9
        # If the value beyond still counted, waiting would be safer than trying.
        step.terminated[following & is_behind & ~step.ended] = True
        cut = (due == last) | step.extras["life_lost"]
        step.truncated[following & cut & ~step.ended] = True
        (front, beyond), _ = self._spans()
        if (over := following & step.ended & (front <= point) & (point < beyond)).any():
            finished = step.terminated[:, 0] & (step.extras["score"] >= self._total[point])
            worth = np.where((self._earned > 0) | finished, 1, 1 / _FAILURES_A_SUCCESS)
            self._progress += worth[over].sum() / _SUCCESSES_A_STAGE
        if step.finished:
            step.finished = _only(step.finished, point[step.finished.copy] < 0)
        return step


def _stage_bounds(rewarded: list[float]) -> list[float]:
    """As shares of the way through a demonstration, from 0 to 1."""
    bounds = [0.0]
    for way in sorted(rewarded):
        if bounds[-1] + _SHORTEST_STAGE <= way <= 1 - _SHORTEST_STAGE:
            bounds.append(way)
    return [*bounds, 1.0]


def _only(games: EpisodeResults, kept: np.ndarray) -> EpisodeResults | None:
    columns = {name: getattr(games, name) for name in games.__slots__}
    return EpisodeResults(**take_rows(columns, kept)) if kept.any() else None
