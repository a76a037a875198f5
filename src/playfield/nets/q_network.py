"""A value for each action, as one number or as a distribution over fixed atoms."""

import numpy as np
import torch
from torch import Tensor, nn

from playfield.core.game import Arrays
from playfield.games.transforms.view import View
from playfield.nets.action_set import Draw, FlatActionSet, epsilon_greedy, masked_argmax
from playfield.nets.base import Network
from playfield.nets.noisy import NoisyLinear
from playfield.nets.objective_weights import ObjectiveWeights
from playfield.nets.settings import QNetworkSettings
from playfield.nets.torso import OwnNetwork, initialise


def dueling(outputs: Tensor) -> Tensor:
    """Action values from a state's value followed by its advantages (Wang et al. 2016), which lie
    along axis 1."""
    advantages = outputs[:, 1:]
    return advantages + (outputs[:, :1] - advantages.mean(dim=1, keepdim=True))


class QNetwork(Network):
    settings: QNetworkSettings
    kind = "action-values"
    objectives: tuple[str, ...] = ()
    """It has one value for all, so there are none to prioritise."""

    def __init__(
        self, view: View, settings: QNetworkSettings, own: OwnNetwork | None = None
    ) -> None:
        super().__init__(view, settings, own)
        self.action_set = FlatActionSet(view.actions, settings.bins)
        self._atoms = settings.atoms if settings.distributional else 1
        shape = self.feature_size, (self.action_set.size + settings.dueling) * self._atoms
        self.head = NoisyLinear(*shape, settings.noise) if settings.noisy else nn.Linear(*shape)
        initialise(self.head, 0.01)
        support = torch.linspace(-settings.value_range, settings.value_range, settings.atoms)
        self.support = nn.Buffer(support, persistent=False)
        self.unit = nn.Buffer(torch.ones(()))
        """How much reward one unit of its outputs stands for."""

    def forward(
        self, obs: dict[str, Tensor], memory: Tensor, fresh: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Logits [n, actions, atoms] or values [n, actions, 1], and the next memory."""
        (features,), memory = self.features(obs, memory, fresh)
        return self.read_out(features), memory

    def read_out(self, features: Tensor) -> Tensor:
        outputs: Tensor = self.head(features).view(len(features), -1, self._atoms)
        return dueling(outputs) if self.settings.dueling else outputs

    def values(self, outputs: Tensor) -> Tensor:
        """[n, actions], in the network's own unit."""
        if self.settings.distributional:
            return outputs.softmax(dim=2) @ self.support
        return outputs[..., 0]

    def reset_noise(self, rng: np.random.Generator | None) -> None:
        if isinstance(self.head, NoisyLinear):
            self.head.reset_noise(rng)

    def choose(
        self,
        outputs: Tensor,
        legal: np.ndarray,
        draw: Draw,
        epsilon: float | None,
        priorities: ObjectiveWeights,
    ) -> tuple[np.ndarray, Arrays]:
        """An index into the action set for each row, and what lay behind it. `epsilon` is how
        much to explore, or None to draw nothing."""
        values = (self.values(outputs) * self.unit).cpu().numpy()
        chosen = masked_argmax(values, legal)
        extras = {"values": values, "value": values[np.arange(len(values)), chosen]}
        return epsilon_greedy(chosen, legal, epsilon or 0, draw), extras
