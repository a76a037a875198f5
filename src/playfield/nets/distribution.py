"""The distribution over any action layout: a masked softmax for each choice, then Gaussians.

Continuous values are drawn on a scale where the bounds are -1 and 1, and are clipped only on
their way to the game.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn

from playfield.core.actions import ActionLayout

# Not -inf, which would make 0 * log 0 a NaN.
IMPOSSIBLE = -1e30
_NOISE_MARGIN = 1e-7


def standard_normal(uniform: Tensor) -> Tensor:
    return 2**0.5 * torch.erfinv(2 * uniform.clamp(_NOISE_MARGIN, 1 - _NOISE_MARGIN) - 1)


class ActionDistribution(nn.Module):
    def __init__(self, layout: ActionLayout, std: float = 1.0) -> None:
        super().__init__()
        self.layout = layout
        self._choices, self._options = len(layout.sizes), int(layout.sizes.max(initial=0))
        self._continuous = len(layout.low)
        self.size = layout.choices + self._continuous
        """How many numbers a network must give."""
        self.log_deviation = nn.Parameter(
            torch.full((self._continuous,), math.log(std)), requires_grad=self._continuous > 0
        )
        # Choices of unequal sizes are padded to a table, with a column that is never possible.
        options = np.arange(self._options)
        columns = np.where(
            options < layout.sizes[:, None], layout.offsets[:, None] + options, layout.choices
        )
        self.columns = nn.Buffer(torch.tensor(columns.ravel()), persistent=False)

    def log_probs(self, outputs: Tensor, legal: Tensor | None) -> Tensor:
        """[n, choices, options], from a network's outputs [n, size]."""
        logits = outputs[:, : self.layout.choices]
        if legal is not None:
            logits = logits.masked_fill(~legal, IMPOSSIBLE)
        if len(self.columns) != self.layout.choices:
            logits = nn.functional.pad(logits, (0, 1), value=IMPOSSIBLE)[:, self.columns]
        # With the options on the middle axis, torch vectorises over the batch: for the few options
        # that most games have, that is several times quicker.
        table = torch.unflatten(logits, 1, (self._choices, self._options)).permute(1, 2, 0)
        return table.log_softmax(dim=1).permute(2, 0, 1)

    def sample(
        self, outputs: Tensor, legal: Tensor | None, noise: Tensor | None, temperature: float = 1.0
    ) -> Tensor:
        """Unscaled actions [n, width], from uniform `noise` [n, width]; with none, the likeliest.

        Each action's chance is first raised to the power 1 / `temperature`.
        """
        drawn = []
        if self._choices:
            log_probs = self.log_probs(outputs / temperature, legal)
            if noise is None:
                drawn.append(log_probs.argmax(dim=2).float())
            else:
                below = log_probs.exp().cumsum(dim=2)
                target = noise[:, : self._choices, None] * below[..., -1:]
                drawn.append((below < target).sum(dim=2).float())
        if self._continuous:
            values = outputs[:, self.layout.choices :]
            if noise is not None:
                std = self.log_deviation.exp() * temperature**0.5
                values = values + std * standard_normal(noise[:, self._choices :])
            drawn.append(values)
        return torch.cat(drawn, dim=1)

    def log_prob_entropy(
        self, outputs: Tensor, legal: Tensor | None, unscaled_action: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The log-probability of unscaled actions, and the entropy, [n] each."""
        log_prob = entropy = outputs.new_zeros(len(outputs))
        if self._choices:
            log_probs = self.log_probs(outputs, legal)
            chosen = unscaled_action[:, : self._choices, None].long()
            log_prob = log_probs.gather(2, chosen).sum(dim=(1, 2))
            entropy = -(log_probs.exp() * log_probs).sum(dim=(1, 2))
        if self._continuous:
            miss = unscaled_action[:, self._choices :] - outputs[:, self.layout.choices :]
            spread = (self.log_deviation + 0.5 * math.log(2 * math.pi)).sum()
            distance = (miss * (-self.log_deviation).exp()).square().sum(dim=1)
            log_prob = log_prob - 0.5 * distance - spread
            entropy = entropy + spread + 0.5 * self._continuous
        return log_prob, entropy

    def kl(self, before: Tensor, now: Tensor, legal: Tensor | None) -> Tensor:
        """KL(before || now), [n], of two outputs. Both are given the present std."""
        total = now.new_zeros(len(now))
        if self._choices:
            old, new = self.log_probs(before, legal), self.log_probs(now, legal)
            total = (old.exp() * (old - new)).sum(dim=(1, 2))
        if self._continuous:
            moved = (now - before)[:, self.layout.choices :] / self.log_deviation.detach().exp()
            total = total + 0.5 * moved.square().sum(dim=1)
        return total

    def to_actions(self, unscaled_action: np.ndarray) -> np.ndarray:
        """Rows that the game accepts."""
        layout = self.layout
        actions = unscaled_action.astype(layout.dtype)
        if self._continuous:
            centre, radius = layout.centre_and_radius
            values = centre + radius * actions[:, self._choices :]
            actions[:, self._choices :] = values.clip(layout.low, layout.high)
        return actions
