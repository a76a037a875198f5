"""What PPO's loss needs to know of each step."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.on_policy import Rollout, flatten

_FLOOR = 0.5
"""Of the mean priority, added to each, as the value function learns from quiet steps too."""


class Batch(NamedTuple):
    """A row for each step."""

    action: Tensor
    log_prob: Tensor
    outputs: Tensor
    """These three are of the policy that played."""
    advantage: Tensor
    returns: Tensor
    weight: Tensor
    """0 for a step in which a simulator only restarted, or that `subsample` left out."""
    legal: Tensor | None

    @classmethod
    def of(
        cls,
        rollout: Rollout,
        advantage: np.ndarray,
        returns: np.ndarray,
        weight: np.ndarray,
        device: torch.device,
    ) -> "Batch":
        assert rollout.log_prob is not None
        assert rollout.outputs is not None
        return cls(
            action=flatten(rollout.action, device),
            log_prob=flatten(rollout.log_prob, device),
            outputs=flatten(rollout.outputs, device),
            advantage=flatten(advantage, device),
            returns=flatten(returns, device),
            weight=flatten(weight, device),
            legal=None if rollout.legal is None else flatten(rollout.legal, device),
        )


def subsample(priority: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Importance weights for a `share` of the steps, and 0 for the rest. A step of high priority is
    likelier to be drawn, and a weighted mean over those drawn is an unbiased mean over all."""
    size = priority.ravel() + _FLOOR * priority.mean() + 1e-12
    count = max(1, round(share * size.size))
    # The largest are certain to be drawn, and the others share the draws that are left.
    ranked = np.sort(size)[::-1]
    rates = (count - np.arange(count)) / np.cumsum(ranked[::-1])[::-1][:count]
    chance = np.minimum(1, size * rates[np.argmax(rates * ranked[:count] <= 1)])
    # Systematic sampling, which draws exactly `count`.
    drawn = np.diff(np.floor(np.cumsum(chance) + (start := rng.random())), prepend=np.floor(start))
    return np.asarray((drawn > 0) * (count / size.size) / chance).reshape(priority.shape)
