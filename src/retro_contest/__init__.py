"""The names that Retro Contest agents import, served by Playfield."""

from typing import Any

import numpy as np

from playfield.contest.old_gym import OldEnv


class StochasticFrameSkip(OldEnv):
    """Holds each action for `n` frames. The first keeps the last action with chance `stickprob`."""

    def __init__(self, env: Any, n: int, stickprob: float) -> None:
        self.env, self.n, self.stickprob = env, n, stickprob
        self.action_space, self.observation_space = env.action_space, env.observation_space
        self._rng = np.random.default_rng()
        self._previous: Any = None

    def seed(self, seed: int | None = None) -> list[int | None]:
        self._rng = np.random.default_rng(seed)
        return [seed]

    def reset(self, **options: Any) -> Any:
        self._previous = None
        return self.env.reset(**options)

    def step(self, action: Any) -> tuple[Any, ...]:
        """Gives as many values as the environment does."""
        sticks = self._previous is not None and self._rng.random() < self.stickprob
        first, total = self._previous if sticks else action, 0.0
        self._previous = np.copy(action)[()]  # the caller may reuse its array
        for frame in range(self.n):
            obs, reward, *ends, info = self.env.step(action if frame else first)
            total += reward
            if any(ends):
                break
        return obs, total, *ends, info

    def render(self, *arguments: Any, **options: Any) -> Any:
        return self.env.render(*arguments, **options)

    def close(self) -> None:
        self.env.close()

    @property
    def unwrapped(self) -> Any:
        return getattr(self.env, "unwrapped", self.env)
