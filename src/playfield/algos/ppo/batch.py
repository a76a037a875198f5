"""What PPO's loss needs to know of each step."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.on_policy import Rollout, flatten


class Batch(NamedTuple):
    """A row for each step."""

    action: Tensor
    log_prob: Tensor
    outputs: Tensor
    """These three are of the policy that played."""
    advantage: Tensor
    returns: Tensor
    weight: Tensor
    """0 for a step in which a simulator only restarted."""
    legal: Tensor | None

    @classmethod
    def of(
        cls, rollout: Rollout, advantage: np.ndarray, returns: np.ndarray, device: torch.device
    ) -> "Batch":
        assert rollout.log_prob is not None
        assert rollout.outputs is not None
        return cls(
            action=flatten(rollout.action, device),
            log_prob=flatten(rollout.log_prob, device),
            outputs=flatten(rollout.outputs, device),
            advantage=flatten(advantage, device),
            returns=flatten(returns, device),
            weight=flatten(rollout.moved, device).float(),
            legal=None if rollout.legal is None else flatten(rollout.legal, device),
        )
