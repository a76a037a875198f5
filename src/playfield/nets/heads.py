"""The last layers of an actor-critic: from features to a policy's outputs, and to a value."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from playfield.nets.settings import NetworkSettings

_CENTRING_RATE = 0.02
# Atoms are evenly spaced in sign(value) * log(1 + |value|), and so reach about 3,000 either way.
_ATOMS_A_SIDE, _SPACING = 80, 0.1
_BLUR = 0.75 * _SPACING
_PRIOR_SLOPE = 3.0


def button_mixing(names: Sequence[str], rest: float) -> np.ndarray:
    """The matrix that keeps what actions owe to their buttons, and multiplies all else by `rest`.

    Names are like UP+FIRE. Through it, what is learned of one action spreads to its like.
    """
    held = [set(name.split("+")) - {"NOOP"} for name in names]
    table = np.array([[1.0, *(b in own for b in sorted(set().union(*held)))] for own in held])
    mixing: np.ndarray = rest * np.eye(len(names)) + (1 - rest) * table @ np.linalg.pinv(table)
    return mixing.astype(np.float32)


class PolicyHead(nn.Linear):
    """What all observations' features have in common is far larger than what tells them apart.
    Left in, it lets noise drive every state to one action, which pins a paddle to a wall.

    But taking it out also ties the mean of the outputs to the bias, which learns slowly. An action
    that is right almost everywhere then gains in some states only by losing in others. `offset`
    holds what the moves of the centre took away, and so cuts that tie.
    """

    def __init__(
        self, features: int, outputs: int, settings: NetworkSettings, names: Sequence[str]
    ) -> None:
        super().__init__(features, outputs)
        self._gain = settings.policy_gain
        self.centre = nn.Buffer(torch.zeros(features)) if settings.centre else None
        offset = settings.centre and settings.centre_offset
        self.offset = nn.Buffer(torch.zeros(outputs)) if offset else None
        # Saved with the weights, as an agent file has no names of actions.
        mixed = settings.combinations != 1
        self.mixing = nn.Buffer(torch.empty(outputs, outputs)) if mixed else None
        if self.mixing is not None and not self.mixing.is_meta:
            named = len(names) == outputs
            mixing = button_mixing(names, settings.combinations) if named else np.eye(outputs)
            self.mixing.copy_(torch.from_numpy(mixing))

    def forward(self, features: Tensor) -> Tensor:
        if self.centre is not None:
            if features.requires_grad:  # only while learning
                self._move(self.centre, features.detach().mean(dim=0))
            features = features - self.centre
        outputs = super().forward(features)
        if self.offset is not None:
            outputs = outputs + self.offset
        if self.mixing is not None:
            outputs = outputs @ self.mixing
        return outputs if self._gain == 1 else outputs * self._gain

    def _move(self, centre: Tensor, mean: Tensor) -> None:
        if self.offset is not None:
            self.offset.addmv_(self.weight.detach(), mean - centre, alpha=_CENTRING_RATE)
        centre.lerp_(mean, _CENTRING_RATE)

    def as_one_layer(self) -> tuple[Tensor, Tensor]:
        """The weight and bias that give the same outputs."""
        weight = self.weight if self.mixing is None else self.mixing.T @ self.weight
        return weight * self._gain, self.forward(torch.zeros(self.in_features))


class ValueHead(nn.Linear):
    def __init__(self, features: int) -> None:
        super().__init__(features, 1)

    def value(self, features: Tensor) -> Tensor:
        return self.forward(features)[:, 0]

    def loss(self, features: Tensor, target: Tensor) -> Tensor:
        return (self.value(features) - target).square()

    def as_one_layer(self) -> tuple[Tensor, Tensor]:
        return self.weight, self.bias


class HLGaussHead(nn.Linear):
    """A value learned as a classification, against a blurred target (Farebrother et al. 2024).

    Unlike a squared error, its gradient is of one size whatever the game pays.
    """

    def __init__(self, features: int) -> None:
        super().__init__(features, 2 * _ATOMS_A_SIDE + 1)
        # Arithmetic on the meta device would make torch import its compiler, for seconds.
        places = _SPACING * torch.arange(-_ATOMS_A_SIDE, _ATOMS_A_SIDE + 1, device="cpu")
        edges = nn.functional.pad(places - _SPACING / 2, (0, 1), value=torch.inf)
        edges[0] = -torch.inf
        self.edges = nn.Buffer(edges, persistent=False)
        self.atoms = nn.Buffer(places.sign() * places.abs().expm1(), persistent=False)
        # Or the far atoms would swamp the mean before anything is learned.
        self.prior = nn.Buffer(-_PRIOR_SLOPE * places.abs(), persistent=False)

    def value(self, features: Tensor) -> Tensor:
        return (self.forward(features) + self.prior).softmax(dim=1) @ self.atoms

    def loss(self, features: Tensor, target: Tensor) -> Tensor:
        place = target.sign() * target.abs().log1p()
        probs = torch.special.ndtr((self.edges - place[:, None]) / _BLUR).diff(dim=1)
        logits = self.forward(features) + self.prior
        return nn.functional.cross_entropy(logits, probs, reduction="none")

    def as_one_layer(self) -> tuple[Tensor, Tensor]:
        """The weight and bias that give the atoms' logits."""
        return self.weight, self.bias + self.prior
