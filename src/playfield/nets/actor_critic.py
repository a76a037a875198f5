"""A policy and a value function, built from the spaces that a view gives."""

from torch import Tensor

from playfield.games.transforms.view import View
from playfield.nets.base import Network, NetworkInputs
from playfield.nets.distribution import ActionDistribution
from playfield.nets.heads import HLGaussHead, PolicyHead, ValueHead
from playfield.nets.settings import NetworkSettings
from playfield.nets.torso import OwnNetwork, initialise


class ActorCritic(Network):
    settings: NetworkSettings

    def __init__(
        self, view: View, settings: NetworkSettings, own: OwnNetwork | None = None, std: float = 1.0
    ) -> None:
        super().__init__(view, settings, own, torsos=1 if settings.shared else 2)
        size = self.feature_size
        self.distribution = ActionDistribution(view.actions, std)
        self.policy_head = PolicyHead(size, self.distribution.size, settings, view.action_names)
        self.value_head = HLGaussHead(size) if settings.distributional else ValueHead(size)
        for head in (self.policy_head, self.value_head):
            initialise(head, 0.01)

    def forward(
        self, obs: dict[str, Tensor], memory: Tensor, fresh: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The distribution's inputs, the values and the next memory."""
        features, memory = self.features(obs, memory, fresh)
        return self.policy_head(features[0]), self.value_head.value(features[-1]), memory

    def forward_with_value_loss(
        self, inputs: NetworkInputs, returns: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The distribution's inputs, and each value's loss."""
        features, _ = self.features(*inputs)
        return self.policy_head(features[0]), self.value_head.loss(features[-1], returns)
