"""A policy and a value function, built from the spaces that a view gives."""

import torch
from torch import Tensor, nn

from playfield.agents.distribution import ActionDistribution
from playfield.agents.inputs import Inputs
from playfield.agents.settings import NetworkSettings
from playfield.agents.towers import OwnNetwork, Tower, initialise, run_towers
from playfield.games.transforms.view import View

_CENTRING_RATE = 0.02


class PolicyHead(nn.Linear):
    """What all observations' features have in common is far larger than what tells them apart.
    Left in, it lets noise drive every state to one action, which pins a paddle to a wall."""

    def __init__(self, features: int, outputs: int, settings: NetworkSettings) -> None:
        super().__init__(features, outputs)
        self._gain = settings.policy_gain
        self.centre = nn.Buffer(torch.zeros(features)) if settings.centre else None

    def forward(self, features: Tensor) -> Tensor:
        if self.centre is not None:
            if features.requires_grad:  # only while learning
                self.centre.lerp_(features.detach().mean(dim=0), _CENTRING_RATE)
            features = features - self.centre
        outputs = super().forward(features)
        return outputs if self._gain == 1 else outputs * self._gain


class ActorCritic(nn.Module):
    def __init__(
        self,
        view: View,
        settings: NetworkSettings,
        own: OwnNetwork | None = None,
        deviation: float = 1.0,
    ) -> None:
        super().__init__()
        self.settings, self.is_own = settings, own is not None
        self.inputs = Inputs(view, settings.network == "board")
        count = 1 if settings.shared else 2
        towers = [Tower(self.inputs.shapes, settings, own) for _ in range(count)]
        self.towers = nn.ModuleList(towers)
        self.memory_size = sum(tower.memory_size for tower in towers)
        self.distribution = ActionDistribution(view.actions, deviation)
        self.policy_head = PolicyHead(towers[0].size, self.distribution.size, settings)
        self.value_head = nn.Linear(towers[-1].size, 1)
        for head in (self.policy_head, self.value_head):
            initialise(head, 0.01)

    def forward(
        self, obs: dict[str, Tensor], memory: Tensor, fresh: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The distribution's inputs, the values and the next memory. Shapes are as for a Tower."""
        features, memory = run_towers(self.towers, self.inputs(obs), memory, fresh)
        return self.policy_head(features[0]), self.value_head(features[-1])[:, 0], memory
