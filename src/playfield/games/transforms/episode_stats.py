"""Keeps the raw score of whole games, and ends games at their limits.

It sits inside every training aid, which is why no aid can reach a reported score.
"""

from dataclasses import replace

import numpy as np

from playfield.core.flags import any_set
from playfield.core.game import Arrays, EpisodeResults, Game, Step, info_arrays, standing, total
from playfield.games.settings import Rules, TrainingWrappers
from playfield.games.transforms.base import Transform

SAVED_SCORE, SAVED_LENGTH = "EpisodeStats:score", "EpisodeStats:length"
"""Their names in a snapshot."""


class EpisodeStats(Transform):
    """Adds the extras `raw_reward`, `score`, `level` and `life_lost`, for the first seat."""

    def __init__(self, inner: Game, rules: Rules, fallback_steps: int = 0) -> None:
        """`fallback_steps` is the time limit of a game that would otherwise have none."""
        super().__init__(inner)
        spec, self._rules = self.spec, rules
        # The game's own limit counts its own steps, which are our frames. A mask can end a step
        # early, and then only a count of the frames will do.
        by_frames = spec.masked and rules.frame_skip > 1 and not rules.max_steps
        own_limit = spec.max_steps if by_frames else -(-spec.max_steps // rules.frame_skip)
        fallback_steps = 0 if rules.max_frames else fallback_steps
        max_steps = rules.max_steps or own_limit or fallback_steps
        self._step_limit, frame_limits = max_steps, [rules.max_frames]
        if spec.applies_own_limit:
            self._step_limit = rules.max_steps or (
                fallback_steps and max(fallback_steps, own_limit)
            )
        elif by_frames:
            frame_limits.append(spec.max_steps)
        self._frame_limit = min(filter(None, frame_limits), default=0)
        added = {
            "raw_reward": np.float64,
            "score": np.float64,
            "level": np.int64,
            "life_lost": bool,
        }
        self.spec = replace(
            spec,
            max_steps=max_steps,
            steps_per_second=spec.steps_per_second / rules.frame_skip,
            extras={**spec.extras, **added},
        )
        shape = (spec.copies, spec.seats, len(spec.objectives))
        self._score = self.remember("score", np.zeros(shape))
        self._length, self._frames, self._level, self._lives = (
            self.remember(name, np.zeros(spec.copies, np.int64))
            for name in ("length", "frames", "level", "lives")
        )

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        if self.spec.levels:
            self._level[which] = levels[which]
        step = self.inner.reset(which, seeds, levels)
        self._start_counting(step)
        self._add_extras(step)
        return step

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        step = self.inner.step(actions, active)
        self._start_counting(step)
        self._score += step.reward
        self._length += step.moved
        self._add_extras(step)
        self._end_games(step)
        if any_set(ended := step.ended):
            step.finished = self._results(step, ended.nonzero()[0])
        return step

    def load(self, copies: np.ndarray, snapshots: Arrays) -> Step:
        self._add_extras(step := super().load(copies, snapshots))
        return step

    def _start_counting(self, step: Step) -> None:
        if any_set(step.fresh):
            fresh = step.fresh.nonzero()[0]
            self._score[fresh] = self._length[fresh] = self._frames[fresh] = 0
        if self._frame_limit:
            self._frames += step.frames

    def _add_extras(self, step: Step) -> None:
        extras = step.extras
        extras["raw_reward"], extras["score"] = total(step.reward[:, 0]), total(self._score[:, 0])
        extras["level"] = self._level.copy()
        if (lives := extras.get("lives")) is None:
            extras["life_lost"] = np.zeros(len(self._lives), bool)
        else:
            extras["life_lost"] = step.moved & (lives < self._lives)
            self._lives[:] = lives

    def _results(self, step: Step, ended: np.ndarray) -> EpisodeResults:
        cut = step.truncated.take(ended, axis=0)
        return EpisodeResults(
            copy=ended,
            score=self._score.take(ended, axis=0),
            length=self._length[ended],
            level=self._level[ended],
            truncated=cut[:, 0] if self.spec.seats == 1 else np.asarray(cut.any(axis=1)),
            metrics={name: step.extras[name][ended] for name in self.spec.metrics},
            standing=standing(self._score, step.extras).take(ended, axis=0),
            info=info_arrays(self.inner.last_info(ended)),
        )

    def _end_games(self, step: Step) -> None:
        rules, score = self._rules, step.extras["score"]
        if rules.end_points:
            low, high = rules.end_points[0], rules.end_points[-1]
            if len(rules.end_points) == 1:
                low, high = (low, np.inf) if low < 0 else (-np.inf, high)
            step.terminated[step.moved & ((score <= low) | (score >= high))] = True
        if rules.end_lives is not None:
            step.terminated[step.extras["life_lost"] & (self._lives <= rules.end_lives)] = True
        for limit, used in ((self._step_limit, self._length), (self._frame_limit, self._frames)):
            if limit and any_set(spent := used >= limit):
                step.truncated[step.moved & spent] = True
        if any_set(step.truncated):
            step.truncated &= ~step.terminated


class GrowingTimeLimit(EpisodeStats):
    """For training: each copy's games end at a cap, which grows whenever it is reached."""

    def __init__(self, inner: Game, rules: Rules, wrappers: TrainingWrappers) -> None:
        super().__init__(inner, rules)
        self._cap = self.remember("cap", np.full(self.spec.copies, wrappers.short_life))
        self._scale = wrappers.reward_scale

    def _end_games(self, step: Step) -> None:
        capped = step.moved & ~step.ended & (self._length >= self._cap)
        step.truncated[capped] = True
        earned = self._scale * step.extras["score"][capped]
        self._cap[capped] += 15 + (earned / 2).clip(0, 10**9).astype(int)
        super()._end_games(step)
