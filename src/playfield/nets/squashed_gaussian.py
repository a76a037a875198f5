"""A policy for bounded continuous actions: a Gaussian for each, squashed by tanh."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from playfield.games.transforms.view import View
from playfield.nets.base import Network
from playfield.nets.settings import TorsoSettings
from playfield.nets.torso import OwnNetwork, initialise

LEAST_LOG_STD, LOG_STD_SPAN, SPREAD_OFFSET = -6.0, 7.0, 1.15
"""An output of 0 gives a deviation of about 0.5."""
HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


class SquashedGaussian(Network):
    """Its actions lie between -1 and 1, until `to_actions` stretches them to the game's bounds."""

    def __init__(self, view: View, settings: TorsoSettings, own: OwnNetwork | None = None) -> None:
        super().__init__(view, settings, own)
        self.low, self.high = view.actions.low, view.actions.high
        self.head = nn.Linear(self.feature_size, 2 * len(self.low))
        initialise(self.head, 0.01)

    def forward(
        self, obs: dict[str, Tensor], memory: Tensor, fresh: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The means, followed by what `log_std` takes, and the next memory."""
        (features,), memory = self.features(obs, memory, fresh)
        return self.head(features), memory

    def to_actions(self, squashed: np.ndarray) -> np.ndarray:
        actions = (self.high + self.low) / 2 + (self.high - self.low) / 2 * squashed
        return np.asarray(actions.clip(self.low, self.high))


def _log_std(outputs: Tensor) -> Tensor:
    return LEAST_LOG_STD + LOG_STD_SPAN * (outputs + SPREAD_OFFSET).sigmoid()


def sample(outputs: Tensor, noise: Tensor | None) -> Tensor:
    """Actions [n, width] for standard normal `noise` of that shape; with none, the likeliest."""
    mean, spread = outputs.chunk(2, dim=1)
    return (mean if noise is None else mean + _log_std(spread).exp() * noise).tanh()


def sample_with_log_prob(outputs: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    mean, spread = outputs.chunk(2, dim=1)
    log_std = _log_std(spread)
    drawn = torch.addcmul(mean, log_std.exp(), noise)
    # log(1 - tanh(x)^2) / 2, in a form that stays finite.
    squashing = math.log(2) - drawn - nn.functional.softplus(-2 * drawn)
    each = log_std.add(squashing, alpha=2) + (0.5 * noise.square() + HALF_LOG_TWO_PI)
    return drawn.tanh(), -each.sum(dim=1)
