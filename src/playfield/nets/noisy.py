"""A linear layer with learned, factorised noise on its weights (Fortunato et al. 2018)."""

import numpy as np
import torch
from torch import Tensor, nn


class NoisyLinear(nn.Linear):
    """Uses its mean weights until it is shaken. The noise comes from the learner's generator."""

    def __init__(self, inputs: int, outputs: int, std: float) -> None:
        super().__init__(inputs, outputs)
        start = std / inputs**0.5
        self.weight_deviation = nn.Parameter(torch.full((outputs, inputs), start))
        self.bias_deviation = nn.Parameter(torch.full((outputs,), start))
        self._noise: Tensor | None = None

    def reset_noise(self, rng: np.random.Generator | None) -> None:
        """Draw new noise, or with no generator, go back to the mean weights."""
        self._noise = None
        if rng is not None:
            normal = rng.standard_normal(self.in_features + self.out_features, np.float32)
            self._noise = torch.from_numpy(np.sign(normal) * np.sqrt(abs(normal)))

    def forward(self, features: Tensor) -> Tensor:
        if self._noise is None:
            return super().forward(features)
        into, out = self._noise.to(features.device).split([self.in_features, self.out_features])
        weight = torch.addcmul(self.weight, self.weight_deviation, torch.outer(out, into))
        return nn.functional.linear(features, weight, self.bias + self.bias_deviation * out)
