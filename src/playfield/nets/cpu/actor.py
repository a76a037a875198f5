"""An actor-critic that reads one picture, as a single compiled call for playing.

The workers wait while the network acts, and after the emulator has emptied the caches, torch's
thirty small operations cost nearly as much as their sums.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from playfield.core.game import Arrays
from playfield.core.jit import jit
from playfield.core.settings import supports
from playfield.nets.cpu import conv
from playfield.nets.cpu.llvm_gemm import LANES, Axis, add_products, compile_products
from playfield.nets.heads import HLGaussHead
from playfield.nets.preprocess import FrameDiff, ScaledImage
from playfield.nets.settings import NetworkSettings

# Pictures taken through the dense layers together. Being fixed, one code serves any batch.
_ROWS = 16


def can_compile(network: Any) -> bool:
    any_value = ("network", "channels", "pad", "waves", "hidden", "memory_size", "distributional")
    any_head = ("centre", "centre_offset", "policy_gain", "combinations")
    required = {"shared": True, "activation": "relu", "layer_norm": True, "memory": "none"}
    body, stages = network.towers[0].body, [type(stage) for stage in network.inputs]
    return (
        supports(network.settings, NetworkSettings, any_value + any_head, **required)
        and network.inputs.keeps_bytes
        and stages in ([ScaledImage], [FrameDiff])
        and body.readers[0].threads == 1
        and len(body.dense) == 3
        and not body.size % LANES
    )


class _Dense(NamedTuple):
    weights: np.ndarray
    """[outputs / LANES, inputs, LANES], so that they are read in order."""
    bias: np.ndarray

    @classmethod
    def of(cls, weight: Tensor, bias: Tensor) -> "_Dense":
        spare = -len(bias) % LANES
        strips = nn.functional.pad(weight, (0, 0, 0, spare)).unflatten(0, (-1, LANES))
        return cls(strips.mT.contiguous().numpy(), nn.functional.pad(bias, (0, spare)).numpy())

    def code(self) -> int:
        strips, inputs, _ = self.weights.shape
        axes = Axis(strips, out=LANES, right=inputs * LANES), Axis(inputs, left=1, right=LANES)
        return compile_products(axes, Axis(_ROWS, len(self.bias), inputs), LANES)


class CompiledActor:
    """Holds the weights as they are now."""

    @torch.no_grad()
    def __init__(self, network: Any) -> None:
        (self._stage,), body = network.inputs, network.towers[0].body
        (reader,), (dense, norm, _) = body.readers, body.dense
        layers = reader.convolutions
        shapes = conv.shapes_of(self._stage.shape, layers)
        parameters = [layer.weight for layer in layers], [layer.bias for layer in layers]
        self._convolutions = conv.laid_out(shapes, *parameters)
        self._basis = reader.waves.basis.numpy() if reader.waves else np.empty((0, 0), np.float32)
        policy, value = network.policy_head, network.value_head
        heads = map(torch.cat, zip(policy.as_one_layer(), value.as_one_layer(), strict=True))
        self._layers = _Dense.of(dense.weight, dense.bias), _Dense.of(*heads)
        self._norm = norm.weight.detach().numpy(), norm.bias.detach().numpy(), norm.eps
        self._codes = _waves_code(self._basis, shapes[-1].filters), *map(_Dense.code, self._layers)
        self._atoms = value.atoms.numpy() if isinstance(value, HLGaussHead) else None
        self._options = policy.out_features

    def outputs(self, obs: Arrays) -> np.ndarray:
        """The logits with the value below them, [options + 1, rows]."""
        (images,) = obs.values()
        pixels = tuple(self._stage.pixels(torch.from_numpy(images)))
        assert pixels[0].shape[1:] == self._stage.shape, "or the code would read the wrong memory"
        layers = tuple(map(tuple, self._layers))  # numba is slow to take in named tuples
        heads = _heads(pixels, self._convolutions, self._basis, layers, self._norm, self._codes)
        if self._atoms is not None:
            _put_mean_first(heads[:, self._options :], self._atoms)
        return np.ascontiguousarray(heads[:, : self._options + 1].T)


def _waves_code(basis: np.ndarray, channels: int) -> int:
    waves, places = basis.shape
    summed = (Axis(places, left=1, right=channels),)
    return compile_products(summed, Axis(waves, channels, places), channels) if waves else 0


@jit(nogil=True)
def _heads(
    pixels: Any, convolutions: Any, basis: np.ndarray, layers: Any, norm: Any, codes: Any
) -> np.ndarray:
    frames, mean, scale = pixels
    (dense, dense_bias), (head, head_bias) = layers
    outs = [np.empty((1, len(bias)), np.float32) for bias in convolutions[2]]
    maps = outs[-1] = np.zeros((_ROWS, outs[-1].size), np.float32)
    features = np.empty((_ROWS, dense.shape[1]), np.float32) if len(basis) else maps
    hidden = np.empty((_ROWS, len(dense_bias)), np.float32)
    heads = np.empty((len(frames) + _ROWS, len(head_bias)), np.float32)
    for first in range(0, len(frames), _ROWS):
        conv.forward((frames[first : first + _ROWS], mean, scale), convolutions, outs)
        for row in range(_ROWS):
            if len(basis):
                features[row] = 0
                add_products(codes[0], features[row], basis, maps[row])
            _copy(dense_bias, hidden[row])
            _copy(head_bias, heads[first + row])
        add_products(codes[1], hidden, features, dense)
        for row in range(_ROWS):
            _normalise_and_rectify(hidden[row], *norm)
        add_products(codes[2], heads[first:], hidden, head)
    return heads[: len(frames)]


@jit
def _copy(source: np.ndarray, out: np.ndarray) -> None:
    for k in range(len(out)):  # as a slice's assignment does not vectorise
        out[k] = source[k]


@jit(fastmath={"reassoc"}, error_model="numpy")
def _normalise_and_rectify(x: np.ndarray, gain: np.ndarray, bias: np.ndarray, floor: float) -> None:
    mean = squares = np.float32(0)
    for k in range(len(x)):
        mean += x[k]
    mean /= np.float32(len(x))
    for k in range(len(x)):
        squares += (x[k] - mean) ** 2
    scale = np.float32((squares / len(x) + floor) ** -0.5)
    for k in range(len(x)):
        total = (x[k] - mean) * scale * gain[k] + bias[k]
        x[k] = np.float32(0) if total < 0 else total


@jit(nogil=True, error_model="numpy")
def _put_mean_first(logits: np.ndarray, atoms: np.ndarray) -> None:
    for row in logits:
        top, total, weighed = row[: len(atoms)].max(), 0.0, 0.0
        for k in range(len(atoms)):
            odds = np.exp(row[k] - top)
            total += odds
            weighed += odds * atoms[k]
        row[0] = weighed / total
