"""The uniform numbers from which PPO draws its actions."""

import numpy as np

from playfield.core.checkpointed import Checkpointed
from playfield.core.seeding import PerRowRng, derive

FADED_BY = 0.3


class CorrelatedSampler(Checkpointed):
    """Early in a run, some copies keep their numbers for a while, and so tend to keep their action.

    Fresh numbers at every step make a player dither on the spot, and it never finds a reward that
    takes a long walk. The copies' mean times run from 1 to `longest`, and fade to 1. The
    loss still takes the draws for independent, so until then its gradient is biased.
    """

    def __init__(self, copies: int, width: int, longest: float, seed: int) -> None:
        super().__init__()
        self._random = PerRowRng(derive(seed, "actions", copies))
        self.remember("random", self._random.counters)
        self._mean_steps = longest ** (np.linspace(0, 1, copies) ** 2)
        self._last = (
            self.remember("last_noise", self._random.uniform(width)) if longest > 1 else None
        )
        self._width = width

    def draw(self, steps: int, done: float) -> np.ndarray:
        """float32 [steps, copies, width], when the share `done` of the budget is spent."""
        noise = self._random.uniform(steps * self._width).reshape(-1, steps, self._width)
        if self._last is not None and done < FADED_BY:
            renewal = self._mean_steps ** (done / FADED_BY - 1)
            for t, kept in enumerate(renewal < self._random.uniform(steps).T):
                noise[kept, t] = self._last[kept]
                self._last[:] = noise[:, t]
        return noise.swapaxes(0, 1).astype(np.float32, order="C")
