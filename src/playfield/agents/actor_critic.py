"""A policy and a value function, built from the spaces that a view gives."""

from torch import Tensor, nn

from playfield.agents.distribution import ActionDistribution
from playfield.agents.heads import AtomsHead, PolicyHead, ValueHead
from playfield.agents.inputs import Inputs
from playfield.agents.settings import NetworkSettings
from playfield.agents.towers import OwnNetwork, Tower, initialise, run_towers
from playfield.games.transforms.view import View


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
        self.inputs = Inputs(view, settings if own is None else None)
        count = 1 if settings.shared else 2
        towers = [Tower(self.inputs.shapes, settings, own) for _ in range(count)]
        self.towers = nn.ModuleList(towers)
        self.memory_size = sum(tower.memory_size for tower in towers)
        self.distribution = ActionDistribution(view.actions, deviation)
        self.policy_head = PolicyHead(
            towers[0].size, self.distribution.size, settings, view.action_names
        )
        size = towers[-1].size
        self.value_head = AtomsHead(size) if settings.distributional else ValueHead(size)
        for head in (self.policy_head, self.value_head):
            initialise(head, 0.01)

    def forward(
        self, obs: dict[str, Tensor], memory: Tensor, fresh: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The distribution's inputs, the values and the next memory. Shapes are as for a Tower."""
        features, memory = run_towers(self.towers, self.inputs(obs), memory, fresh)
        return self.policy_head(features[0]), self.value_head.value(features[-1]), memory

    def against(
        self, target: Tensor, obs: dict[str, Tensor], memory: Tensor, fresh: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The distribution's inputs, and each value's loss."""
        features, _ = run_towers(self.towers, self.inputs(obs), memory, fresh)
        return self.policy_head(features[0]), self.value_head.loss(features[-1], target)
