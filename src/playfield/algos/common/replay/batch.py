"""A sample of replay memory, on the learning device."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from playfield.algos.common.replay.buffer import Sample, States
from playfield.nets.action_set import FlatActionSet
from playfield.nets.tensors import to_torch

NetworkInputs = tuple[dict[str, Tensor], Tensor, Tensor]


@dataclass(frozen=True, kw_only=True)
class Batch:
    before: NetworkInputs
    after: NetworkInputs
    action: Tensor  # [B]
    reward: Tensor  # [B, K]
    reward_size: Tensor  # [B, K]
    discount: Tensor  # [B]
    legal: Tensor | None = None  # [B, actions], after
    legal_before: Tensor | None = None

    @classmethod
    def of(cls, sample: Sample, action_set: FlatActionSet, device: torch.device) -> "Batch":
        def inputs(states: States) -> NetworkInputs:
            memory, fresh = (torch.from_numpy(x).to(device) for x in (states.memory, states.fresh))
            return to_torch(states.obs, device), memory, fresh

        columns = {
            name: getattr(sample, name) for name in ("action", "reward", "reward_size", "discount")
        }
        for name in ("legal", "legal_before"):
            if (mask := getattr(sample, name)) is not None:
                columns[name] = action_set.legal(mask, len(mask))
        return cls(
            before=inputs(sample.before), after=inputs(sample.after), **to_torch(columns, device)
        )

    def best_after(self, values: Tensor) -> Tensor:
        """The best legal action, by values [B, actions, ...]."""
        if self.legal is not None:
            illegal = ~self.legal.view(self.legal.shape + (1,) * (values.ndim - 2))
            values = values.masked_fill(illegal, -torch.inf)
        return values.argmax(dim=1)


def outputs_for(network: nn.Module, states: NetworkInputs) -> Tensor:
    """[B, ...]. With memory, the steps that lead up to each state are run first."""
    outputs: Tensor = network.forward(*states)[0]
    steps, rows = states[2].shape
    return outputs if steps == 1 else outputs[-rows:]


def select_actions(outputs: Tensor, actions: Tensor) -> Tensor:
    """From [B, actions, X], the given action [B] or [B, X] of each row, [B, X]."""
    index = actions.view(len(actions), 1, -1).expand(-1, 1, outputs.shape[2])
    return outputs.gather(1, index)[:, 0]
