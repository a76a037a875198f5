"""Returns and advantages. Arrays are [T steps, N copies]."""

from collections.abc import Sequence

import numpy as np

from playfield.core.checkpointed import Checkpointed
from playfield.core.game import Step


def gae(
    reward: np.ndarray,
    value: np.ndarray,
    next_value: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    *,
    gamma: float,
    lam: float,
) -> np.ndarray:
    """Generalised advantage estimates (Schulman et al. 2016).

    next_value[t] is the value of the state that step t reached, before any restart. Either flag
    cuts the trace; only termination zeroes that value.
    """
    advantage: np.ndarray = reward + gamma * np.where(terminated, 0, next_value) - value
    carry = gamma * lam * ~(terminated | truncated)
    for t in reversed(range(len(advantage) - 1)):
        advantage[t] += carry[t] * advantage[t + 1]
    return advantage


def lambda_returns(
    reward: np.ndarray,
    next_value: np.ndarray,
    terminated: np.ndarray,
    truncated: np.ndarray,
    *,
    gamma: float,
    lam: float,
) -> np.ndarray:
    """Peng's Q(lambda) targets, where next_value[t] is the best action's value after step t."""
    returns: np.ndarray = reward + gamma * np.where(terminated, 0, next_value)
    carry = gamma * lam * ~(terminated | truncated)
    for t in reversed(range(len(returns) - 1)):
        returns[t] += carry[t] * (returns[t + 1] - next_value[t])
    return returns


def _discounted_sums(
    running: np.ndarray, reward: np.ndarray, ended: np.ndarray, gamma: float
) -> np.ndarray:
    """Of each episode's rewards so far. `running` [N] carries them from one call to the next."""
    sums = np.empty_like(reward)
    for t in range(len(reward)):
        sums[t] = gamma * running + reward[t]
        running[:] = sums[t] * ~ended[t]
    return sums


class ReturnScale(Checkpointed):
    """The unit in which the largest discounted sum of rewards so far is 8.

    It soon stops changing, and it keeps any game's values inside a distribution's usual atoms.
    """

    _LARGEST = 8.0

    def __init__(self, copies: int, gamma: float) -> None:
        super().__init__()
        self.gamma, self._sum, self.largest = gamma, self.remember("sum", np.zeros(copies)), 0.0
        self.remember_numbers("largest")

    def __call__(self, reward: np.ndarray, terminated: np.ndarray) -> float:
        """The sums run on past a time limit, as values do."""
        sums = _discounted_sums(self._sum, reward, terminated, self.gamma)
        self.largest = max(self.largest, float(abs(sums).max()))
        return self.unit

    def observe(self, steps: Sequence[Step]) -> float:
        reward = np.stack([step.reward[:, 0, 0] for step in steps])
        return self(reward, np.stack([step.terminated[:, 0] for step in steps]))

    @property
    def unit(self) -> float:
        return self.largest / self._LARGEST or 1.0


class Horizon(Checkpointed):
    """A discount that looks about a third of the longest game so far ahead. Looking further than
    games go adds only noise, which a learner with few steps cannot average away."""

    _SHARE, _SHORTEST = 1 / 3, 5

    def __init__(self, copies: int) -> None:
        super().__init__()
        self._length, self.longest = self.remember("length", np.zeros(copies, np.int64)), 0
        self.remember_numbers("longest")

    def observe(self, steps: Sequence[Step]) -> None:
        for step in steps:
            self._length += step.moved
            self.longest = max(self.longest, int(self._length.max()))
            self._length[step.fresh] = 0

    @property
    def gamma(self) -> float:
        return 1 - 1 / max(self._SHORTEST, self._SHARE * self.longest)


class RewardNormaliser(Checkpointed):
    """Divides rewards by the running deviation of their discounted sum, so that values are of
    order one whatever the game pays."""

    _CLIP = 10.0

    def __init__(self, copies: int, gamma: float) -> None:
        super().__init__()
        self._gamma, self._sum = gamma, self.remember("sum", np.zeros(copies))
        self.moments = self.remember("moments", np.zeros(3))
        """The count, total and total square of every sum so far."""

    def __call__(self, reward: np.ndarray, ended: np.ndarray) -> np.ndarray:
        sums = _discounted_sums(self._sum, reward, ended, self._gamma)
        self.moments += (sums.size, sums.sum(), np.square(sums).sum())
        _, mean, square = self.moments / self.moments[0]
        # The floor is for a game that always pays the same.
        std = np.sqrt(max(square - mean**2, 0.01 * square)) or 1.0
        return np.asarray((reward / std).clip(-self._CLIP, self._CLIP))
