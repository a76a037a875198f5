"""A sample of replay memory, on the learning device."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from playfield.algos.common.replay.buffer import Sample, States
from playfield.nets.action_set import FlatActionSet
from playfield.nets.base import NetworkInputs
from playfield.nets.tensors import to_torch


@dataclass(frozen=True, kw_only=True)
class Batch:
    obs: NetworkInputs
    next_obs: NetworkInputs
    action: Tensor  # [B] indices, or [B, width]
    reward: Tensor  # [B, K]
    reward_size: Tensor  # [B, K]
    discount: Tensor  # [B]
    legal: Tensor | None = None  # [B, actions]
    next_legal: Tensor | None = None

    @classmethod
    def of(
        cls, sample: Sample, device: torch.device, action_set: FlatActionSet | None = None
    ) -> "Batch":
        """With an `action_set`, actions are indices into it, and masks have a flag for each."""

        def inputs(states: States) -> NetworkInputs:
            memory, fresh = (torch.from_numpy(x).to(device) for x in (states.memory, states.fresh))
            return NetworkInputs(to_torch(states.obs, device), memory, fresh)

        columns = {name: getattr(sample, name) for name in ("reward", "reward_size", "discount")}
        columns["action"] = sample.action.astype(np.int64) if action_set else sample.action
        for name in ("legal", "next_legal"):
            if (mask := getattr(sample, name)) is not None:
                columns[name] = action_set.legal(mask, len(mask)) if action_set else mask
        tensors = to_torch(columns, device)
        return cls(obs=inputs(sample.obs), next_obs=inputs(sample.next_obs), **tensors)

    def best_next_action(self, values: Tensor) -> Tensor:
        """The best legal action, by values [B, actions, ...]."""
        if (legal := self.next_legal) is not None:
            values = values.masked_fill(
                ~legal.view(legal.shape + (1,) * (values.ndim - 2)), -torch.inf
            )
        return values.argmax(dim=1)


def outputs_for(network: nn.Module, states: NetworkInputs) -> Tensor:
    """[B, ...]. With memory, the steps that lead up to each state are run first."""
    outputs: Tensor = network.forward(*states)[0]
    steps, rows = states.fresh.shape
    return outputs if steps == 1 else outputs[-rows:]


def select_actions(outputs: Tensor, actions: Tensor) -> Tensor:
    """From [B, actions, X], the given action [B] or [B, X] of each row, [B, X]."""
    index = actions.view(len(actions), 1, -1).expand(-1, 1, outputs.shape[2])
    return outputs.gather(1, index)[:, 0]


def project(probs: Tensor, values: Tensor, support: Tensor) -> Tensor:
    """Move the `probs` of `values` [B, atoms] onto their two nearest atoms."""
    last = len(support) - 1
    position = ((values - support[0]) * (last / (support[-1] - support[0]))).clamp(0, last)
    lower = position.floor().clamp(max=last - 1)
    upper_share = probs * (position - lower)
    projected = torch.zeros_like(probs).scatter_add_(1, lower.long(), probs - upper_share)
    return projected.scatter_add_(1, lower.long() + 1, upper_share)
