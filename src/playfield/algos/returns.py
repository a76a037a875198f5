"""Returns and advantages. Arrays are [T steps, N copies]."""

import numpy as np

from playfield.core.state import Tree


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


class RewardScale:
    """Divides rewards by the running deviation of their discounted sum, so that values are of
    order one whatever the game pays."""

    _CLIP = 10.0

    def __init__(self, copies: int, gamma: float) -> None:
        self._gamma = gamma
        self._sum = np.zeros(copies)
        self._moments = np.zeros(3)  # the count, total and total square of every sum so far

    def __call__(self, reward: np.ndarray, ended: np.ndarray) -> np.ndarray:
        sums = np.empty_like(reward)
        for t in range(len(reward)):
            sums[t] = self._gamma * self._sum + reward[t]
            self._sum = sums[t] * ~ended[t]
        self._moments += (sums.size, sums.sum(), np.square(sums).sum())
        _, mean, square = self._moments / self._moments[0]
        # The floor is for a game that always pays the same.
        deviation = np.sqrt(max(square - mean**2, 0.01 * square)) or 1.0
        return np.asarray((reward / deviation).clip(-self._CLIP, self._CLIP))

    def state(self) -> Tree:
        return {"sum": self._sum.copy(), "moments": self._moments.copy()}

    def restore(self, state: Tree) -> None:
        self._sum[:], self._moments[:] = state["sum"], state["moments"]
