"""The outermost transforms of training: restarting games, and cutting them into episodes."""

import numpy as np

from playfield.core.flags import any_set
from playfield.core.game import Game, Step
from playfield.core.seeding import PerRowRng, derive
from playfield.core.state import Tree
from playfield.games.settings import TrainingWrappers
from playfield.games.transforms.base import Transform


class AutoReset(Transform):
    """Restarts each copy as its game ends, with a seed and a level from the copy's own stream.

    The aids that end a learner's episode while the game goes on are applied here too, after the
    restarts, so that they can never cause one.
    """

    def __init__(
        self,
        inner: Game,
        seed: int,
        wrappers: TrainingWrappers,
        next_seeds: np.ndarray | None = None,
    ) -> None:
        """`next_seeds` [N] is kept filled with the seed of each copy's next game, for a Pool."""
        super().__init__(inner)
        copies, self._wrappers = self.spec.copies, wrappers
        self._random = PerRowRng(derive(seed, "training games", copies))
        self.remember("random", self._random.counters)
        self._next_seeds = np.zeros(copies, np.uint64) if next_seeds is None else next_seeds
        self._foresee(slice(None))
        self.levels = self.remember("levels", np.zeros(copies, np.int64))
        self._frames = self.remember("frames", np.zeros(copies, np.int64))
        if wrappers.request_every:
            self._steps = self.remember("steps", np.zeros(copies, np.int64))
        if wrappers.stagger:
            self._left = self.remember("left", np.arange(copies) * wrappers.stagger // copies)
        self.everyone = np.ones(copies, bool)
        self.sample_levels(self.everyone)

    def start(self) -> Step:
        """Begin a new game in every copy."""
        return self._restart(self.everyone)

    def sample_levels(self, which: np.ndarray) -> None:
        """Draw the level that each marked copy plays from its next restart."""
        if (count := len(self.spec.levels)) > 1:
            self.levels[which] = (self._random.uniform(1, which)[which, 0] * count).astype(int)
            self._foresee(which)

    def _foresee(self, rows: np.ndarray | slice) -> None:
        self._next_seeds[rows] = self._random.upcoming(rows)

    def restore(self, state: Tree) -> None:
        try:
            super().restore(state)
        finally:  # new games begin from these seeds, if the source is beyond restoring
            self._foresee(slice(None))

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        step = self.inner.step(actions, active)
        if self._wrappers.episode_frames:
            self._frames += step.frames
        if self._wrappers.request_every:
            self._steps += step.moved
            self.sample_levels(step.moved & (self._steps % self._wrappers.request_every == 0))
        if self._wrappers.stagger and np.count_nonzero(self._left):
            self._stagger(step)
        if any_set(ended := step.ended & ~step.closed if any_set(step.closed) else step.ended):
            first = self._restart(ended)
            step.final_obs, step.obs = step.obs, first.obs
            step.final_legal, step.legal, step.to_act = step.legal, first.legal, first.to_act
            step.fresh |= first.fresh
            step.closed = first.closed
        self._cut_episodes(step)
        return step

    def _stagger(self, step: Step) -> None:
        """Copies that start together stay in step, and show a learner one stage of the game at a
        time. EpisodeStats never sees these cuts, so part of a game is never given as a score."""
        counting = step.moved & (self._left > 0)
        self._left -= counting
        step.truncated[counting & (self._left == 0)] = True

    def _restart(self, which: np.ndarray) -> Step:
        if self._wrappers.resample == "episode":
            self.sample_levels(which)
        rows, seeds = which.nonzero()[0], self._next_seeds.copy()
        self._frames[rows] = 0
        self._random.skip(rows)
        self._foresee(rows)
        return self.inner.reset(which, seeds, self.levels)

    def _cut_episodes(self, step: Step) -> None:
        wrappers = self._wrappers
        if wrappers.episodic_life and any_set(step.extras["life_lost"]):
            step.terminated[step.extras["life_lost"]] = True
        if wrappers.episode_per_reward:
            step.terminated[step.extras["raw_reward"] != 0] = True
        if wrappers.episode_frames:
            step.truncated[self._frames >= wrappers.episode_frames] = True
            self._frames[step.ended] = 0
        if any_set(step.truncated):
            step.truncated &= ~step.terminated
