"""A policy and a value function, built from the spaces that a view gives."""

import torch
from torch import Tensor, nn

from playfield.agents.distribution import ActionDistribution
from playfield.agents.inputs import input_for
from playfield.agents.settings import NetworkSettings
from playfield.agents.towers import OwnNetwork, Tower, initialise
from playfield.core.game import Arrays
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
        self._inputs = {name: input_for(part, view.settings) for name, part in view.parts.items()}
        self.inputs = nn.ModuleList(self._inputs.values())
        shapes = {name: stage.shape for name, stage in self._inputs.items()}
        towers = [Tower(shapes, settings, own) for _ in range(1 if settings.shared else 2)]
        self.towers = nn.ModuleList(towers)
        self.memory_size = sum(tower.memory_size for tower in towers)
        self.distribution = ActionDistribution(view.actions, deviation)
        self.policy_head = PolicyHead(towers[0].size, self.distribution.size, settings)
        self.value_head = nn.Linear(towers[-1].size, 1)
        for head in (self.policy_head, self.value_head):
            initialise(head, 0.01)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and own is None:
                layer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(
        self, obs: dict[str, Tensor], memory: Tensor, fresh: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The distribution's inputs, the values and the next memory. Shapes are as for a Tower."""
        parts = {name: stage(obs[name]) for name, stage in self._inputs.items()}
        shares = memory.tensor_split(len(self.towers), dim=1)
        features, memories = zip(
            *(tower(parts, own, fresh) for tower, own in zip(self.towers, shares, strict=True)),
            strict=True,
        )
        memory = torch.cat(memories, dim=1) if self.memory_size else memory
        return self.policy_head(features[0]), self.value_head(features[-1])[:, 0], memory

    def observe(self, obs: Arrays) -> None:
        """Update the running statistics from [T, N, ...] observations."""
        for name, stage in self._inputs.items():
            stage.observe(obs[name])
