"""A network for each objective, with action values and a decision value (Tajmajer 2017)."""

import numpy as np
import torch
from torch import Tensor, nn

from playfield.core.game import Arrays
from playfield.games.transforms.view import View
from playfield.nets.action_set import Draw, FlatActionSet, masked_argmax
from playfield.nets.base import Network
from playfield.nets.objective_weights import NOISE, ObjectiveWeights
from playfield.nets.q_network import dueling
from playfield.nets.settings import ValueNetworkSettings
from playfield.nets.torso import OwnNetwork, initialise


class MultiObjectiveQNetwork(Network):
    settings: ValueNetworkSettings
    kind = "decision-values"

    def __init__(
        self,
        view: View,
        settings: ValueNetworkSettings,
        objectives: tuple[str, ...],
        own: OwnNetwork | None = None,
    ) -> None:
        super().__init__(view, settings, own, torsos=len(objectives))
        self.objectives, self.action_set = objectives, FlatActionSet(view.actions, settings.bins)
        outputs = settings.dueling + self.action_set.size + 1
        heads = [nn.Linear(self.feature_size, outputs) for _ in objectives]
        for head in heads:
            initialise(head, 0.01)
        self.heads = nn.ModuleList(heads)
        self.slope = nn.Parameter(torch.ones(len(objectives)))
        self.shift = nn.Parameter(torch.zeros(len(objectives)))

    def forward(
        self, obs: dict[str, Tensor], memory: Tensor, fresh: Tensor
    ) -> tuple[Tensor, Tensor]:
        """[n, actions + 1, objectives]: the action values, then how much is at stake."""
        features, memory = self.features(obs, memory, fresh)
        outputs = torch.stack([head(x) for head, x in zip(self.heads, features, strict=True)], 2)
        if self.settings.dueling:
            outputs = torch.cat([dueling(outputs[:, :-1]), outputs[:, -1:]], dim=1)
        return outputs, memory

    def decision_values(self, outputs: Tensor) -> Tensor:
        """[n, objectives], from 0 to 1. Scaling them must not change what is at stake."""
        return torch.sigmoid(self.slope * (outputs[:, -1].detach() + self.shift))

    def reset_noise(self, rng: np.random.Generator | None) -> None:
        """It has no noisy layers."""

    def choose(
        self,
        outputs: Tensor,
        legal: np.ndarray,
        draw: Draw,
        epsilon: float | None,
        priorities: ObjectiveWeights,
    ) -> tuple[np.ndarray, Arrays]:
        """As `QNetwork.choose`. Each objective explores by itself, by voting at random."""
        votes = values = outputs[:, :-1].transpose(1, 2).cpu().numpy()
        stakes = self.decision_values(outputs).cpu().numpy()
        rows, objectives, actions = values.shape
        if epsilon:
            uniform = draw(objectives * (actions + 1)).reshape(rows, objectives, -1)
            votes = np.where(uniform[..., :1] < epsilon, uniform[..., 1:], values)
        noise = np.zeros(legal.shape) if epsilon is None else NOISE * draw(actions)
        chosen = masked_argmax(priorities.blend(votes, stakes, legal, noise), legal)
        return chosen, {"values": values, "decision_values": stakes}
