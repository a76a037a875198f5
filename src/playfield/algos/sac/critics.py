"""Q networks, each of which gives a distribution of the return over fixed atoms."""

from typing import Any

import torch
from torch import Tensor, nn

from playfield.algos.sac.settings import SACSettings
from playfield.nets.squashed_gaussian import SquashedGaussian
from playfield.nets.torso import Torso, initialise

_ACTION = "$action"
_VALUE_RANGE = 10.0
"""In the unit of a `ReturnScale`."""


class Critics(nn.Module):
    """They take observations as the actor's first stage has prepared them."""

    def __init__(self, actor: SquashedGaussian, settings: SACSettings) -> None:
        super().__init__()
        shapes = actor.inputs.shapes | {_ACTION: (len(actor.low),)}
        torsos = [Torso(shapes, settings, None) for _ in range(settings.critics)]
        heads = [nn.Linear(torso.size, settings.atoms) for torso in torsos]
        for head in heads:
            initialise(head, 0.01)
        self.towers, self.heads = nn.ModuleList(torsos), nn.ModuleList(heads)
        support = torch.linspace(-_VALUE_RANGE, _VALUE_RANGE, settings.atoms)
        self.support = nn.Buffer(support, persistent=False)

    def forward(self, parts: dict[str, Tensor], action: Tensor) -> Tensor:
        """Logits [critics, n, atoms]."""
        pairs: Any = zip(self.towers, self.heads, strict=True)
        return torch.stack([head(torso.body(parts | {_ACTION: action})) for torso, head in pairs])
