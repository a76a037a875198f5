"""An actor-critic's forward pass in a few compiled calls, for playing.

The workers wait while the network acts, and after a game has emptied the caches, torch's thirty
small operations cost more than their sums.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playfield.core.game import Arrays
from playfield.core.jit import jit
from playfield.core.settings import supports
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.cnn import CNN
from playfield.nets.cpu import mlp, tuples
from playfield.nets.cpu.conv import PlainConvolutions
from playfield.nets.cpu.frame_diff import Pixels
from playfield.nets.heads import HLGaussHead
from playfield.nets.precision import MixedPrecisionModule
from playfield.nets.settings import NetworkSettings
from playfield.nets.tuples import GAIN, TupleTable

_ANY_TORSO = (
    "network",
    "channels",
    "pad",
    "waves",
    "hidden",
    "layer_norm",
    "memory_size",
    "shared",
)
_ANY_HEAD = ("centre", "centre_offset", "policy_gain", "combinations", "distributional")


def can_compile(network: ActorCritic) -> bool:
    parts = list(network.modules())
    return (
        supports(
            network.settings,
            NetworkSettings,
            _ANY_TORSO + _ANY_HEAD,
            activation="relu",
            memory="none",
        )
        and all(len(shape) in (1, 3) for shape in network.inputs.shapes.values())
        and (network.device.type, network.is_own) == ("cpu", False)
        and all(p.precision == torch.float32 for p in parts if isinstance(p, MixedPrecisionModule))
        and (network.inputs.keeps_bytes or not any(isinstance(p, CNN) for p in parts))
    )


class _CompiledCNN:
    """The first pictures give the background, or show that none would pay."""

    def __init__(self, cnn: CNN, shape: tuple[int, ...]) -> None:
        self._cnn, self._shape = cnn, shape
        self._features: Callable[[Pixels], np.ndarray] | None = None

    def __call__(self, pixels: Pixels) -> np.ndarray:
        if self._features is None:
            with torch.no_grad():
                self._features = self._cnn.delta_convolutions(pixels) or PlainConvolutions(
                    self._shape, self._cnn.convolutions, self._cnn.cosines
                )
        return self._features(pixels)


def _compiled(reader: Any, shape: tuple[int, ...]) -> Callable[[Any], np.ndarray]:
    if isinstance(reader, CNN):
        return _CompiledCNN(reader, shape)
    if not isinstance(reader, TupleTable):
        return Tensor.numpy
    table, layout = reader.table.detach().numpy(), tuple(x.numpy() for x in reader.buffers())

    def read(planes: Tensor) -> np.ndarray:
        by_cell = np.ascontiguousarray(planes.numpy().transpose(0, 2, 3, 1))
        return np.asarray(
            tuples.features_of(by_cell.reshape(len(planes), -1, shape[0]), table, layout, GAIN)
        )

    return read


class CompiledActor:
    """Make a new one whenever the weights have changed."""

    @torch.no_grad()
    def __init__(self, network: ActorCritic) -> None:
        self._inputs, policy, value = network.inputs, network.policy_head, network.value_head
        heads = [policy.as_one_layer(), value.as_one_layer()]
        if network.settings.shared:
            heads = [(torch.cat([w for w, _ in heads]), torch.cat([bias for _, bias in heads]))]
        bodies: list[Any] = [torso.body for torso in network.towers]
        shapes = network.inputs.shapes.values()
        self._readers = [list(map(_compiled, body.readers, shapes)) for body in bodies]
        self._stacks = [
            [*mlp.hidden_layers(body.dense), mlp.Dense(*head, relu=False)]
            for body, head in zip(bodies, heads, strict=True)
        ]
        self._atoms = value.atoms.numpy() if isinstance(value, HLGaussHead) else None
        self._size = policy.out_features
        self._value_column = self._size * network.settings.shared

    def __call__(self, obs: Arrays) -> tuple[np.ndarray, np.ndarray]:
        """The distribution's inputs [n, size] and the values [n]."""
        parts = self._inputs.forward(
            {name: torch.from_numpy(x) for name, x in obs.items()}
        ).values()
        rows, heads = len(next(iter(obs.values()))), []
        for readers, stack in zip(self._readers, self._stacks, strict=True):
            features = [read(x) for read, x in zip(readers, parts, strict=True)]
            heads.append(mlp.forward(stack, mlp.padded(features))[:rows])
        value = heads[-1][:, self._value_column :]
        value = value[:, 0] if self._atoms is None else _mean(value, self._atoms)
        return heads[0][:, : self._size].copy(), value.copy()


@jit(nogil=True, error_model="numpy")
def _mean(logits: np.ndarray, atoms: np.ndarray) -> np.ndarray:
    means = np.empty(len(logits), np.float32)
    for n, row in enumerate(logits):
        top, total, weighed = row[: len(atoms)].max(), 0.0, 0.0
        for k in range(len(atoms)):
            odds = np.exp(row[k] - top)
            total += odds
            weighed += odds * atoms[k]
        means[n] = weighed / total
    return means
