"""A policy and a value function, built from the spaces that a view gives."""

from torch import Tensor, nn

from playfield.games.transforms.view import View
from playfield.nets.distribution import ActionDistribution
from playfield.nets.heads import HLGaussHead, PolicyHead, ValueHead
from playfield.nets.preprocess import Preprocessor
from playfield.nets.settings import NetworkSettings
from playfield.nets.torso import OwnNetwork, Torso, initialise, run_torsos


class ActorCritic(nn.Module):
    def __init__(
        self,
        view: View,
        settings: NetworkSettings,
        own: OwnNetwork | None = None,
        std: float = 1.0,
    ) -> None:
        super().__init__()
        self.settings, self.is_own = settings, own is not None
        self.inputs = Preprocessor(view, settings if own is None else None)
        count = 1 if settings.shared else 2
        torsos = [Torso(self.inputs.shapes, settings, own) for _ in range(count)]
        self.towers = nn.ModuleList(torsos)
        self.memory_size = sum(torso.memory_size for torso in torsos)
        self.distribution = ActionDistribution(view.actions, std)
        self.policy_head = PolicyHead(
            torsos[0].size, self.distribution.size, settings, view.action_names
        )
        size = torsos[-1].size
        self.value_head = HLGaussHead(size) if settings.distributional else ValueHead(size)
        for head in (self.policy_head, self.value_head):
            initialise(head, 0.01)

    def forward(
        self, obs: dict[str, Tensor], memory: Tensor, fresh: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The distribution's inputs, the values and the next memory. Shapes are as for a Torso."""
        features, memory = run_torsos(self.towers, self.inputs(obs), memory, fresh)
        return self.policy_head(features[0]), self.value_head.value(features[-1]), memory

    def forward_with_value_loss(
        self, target: Tensor, obs: dict[str, Tensor], memory: Tensor, fresh: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The distribution's inputs, and each value's loss."""
        features, _ = run_torsos(self.towers, self.inputs(obs), memory, fresh)
        return self.policy_head(features[0]), self.value_head.loss(features[-1], target)
