"""What every network that learns by gradients has."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from playfield.games.transforms.view import View
from playfield.nets.preprocess import Preprocessor
from playfield.nets.settings import TorsoSettings
from playfield.nets.torso import OwnNetwork, Torso


class NetworkInputs(NamedTuple):
    """T steps of n rows, which is one step unless the network has memory."""

    obs: dict[str, Tensor]  # [T * n, ...] each
    memory: Tensor  # [n, memory_size], before the first step
    fresh: Tensor  # [T, n]


class Network(nn.Module):
    """A preprocessor and some torsos. A subclass adds heads, and `forward(obs, memory, fresh)`,
    whose last result is the next memory."""

    def __init__(
        self, view: View, settings: TorsoSettings, own: OwnNetwork | None, torsos: int = 1
    ) -> None:
        super().__init__()
        self.settings, self.is_own = settings, own is not None
        self.inputs = Preprocessor(view, settings if own is None else None)
        made = [Torso(self.inputs.shapes, settings, own) for _ in range(torsos)]
        self.towers = nn.ModuleList(made)  # under the name that agent files have
        self.feature_size = made[0].size
        self.memory_size = sum(torso.memory_size for torso in made)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def features(
        self, obs: dict[str, Tensor], memory: Tensor, fresh: Tensor
    ) -> tuple[list[Tensor], Tensor]:
        """Each torso's, and the next memory, in which theirs lie side by side."""
        parts, shares = self.inputs(obs), memory.tensor_split(len(self.towers), dim=1)
        results = [torso(parts, own, fresh) for torso, own in zip(self.towers, shares, strict=True)]
        if memory.shape[1]:
            memory = torch.cat([recalled for _, recalled in results], dim=1)
        return [features for features, _ in results], memory
