"""Dense layers with layer norm and ReLU, forward and back, without autograd.

For a small network, torch's dispatch costs more than the sums. Activations here are
[rows, features], padded with zeros to multiples of ROWS and LANES.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from torch import Tensor, nn

from playfield.core.jit import jit, kernel
from playfield.nets.cpu.activation import rectified
from playfield.nets.cpu.llvm_gemm import LANES, Axis, add_products, compile_products

ROWS = 32
"""Rows taken through a layer together. Being fixed, one code serves any batch."""

_ZERO = np.float32(0)


def _round_up(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def padded(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Arrays [n, features] side by side, as a layer takes them."""
    rows, width = len(parts[0]), sum(part.shape[1] for part in parts)
    shape = _round_up(rows, ROWS), _round_up(width, LANES)
    if parts[0].shape == shape and parts[0].dtype == np.float32:
        return np.ascontiguousarray(parts[0])
    out = np.zeros(shape, np.float32)
    np.concatenate(parts, axis=1, out=out[:rows, :width])
    return out


class Dense:
    """It reads its parameters in place, whenever `load` is called."""

    def __init__(
        self, weight: Tensor, bias: Tensor, norm: nn.Module | None = None, relu: bool = True
    ) -> None:
        self.outputs, self.inputs = weight.shape
        self._wide, self._deep = _round_up(self.outputs, LANES), _round_up(self.inputs, LANES)
        self._weight, self._bias, self._relu = weight.detach().numpy(), bias.detach().numpy(), relu
        self.parameters = [weight, bias]
        self._norm: Any = (np.empty(0, np.float32), np.empty(0, np.float32), 0.0)
        if isinstance(norm, nn.LayerNorm):
            self._norm = norm.weight.detach().numpy(), norm.bias.detach().numpy(), norm.eps
            self.parameters += [norm.weight, norm.bias]
        # Strips of outputs, so that the weights are read in order.
        strip = 2 * LANES if self._wide % (2 * LANES) == 0 else LANES
        self._strips = np.zeros((self._wide // strip, self.inputs, strip), np.float32)
        self._tiled_bias = np.zeros((ROWS, self._wide), np.float32)
        axes = (
            Axis(len(self._strips), out=strip, right=self.inputs * strip),
            Axis(self.inputs, left=1, right=strip),
        )
        self._code = compile_products(axes, Axis(ROWS, self._wide, self._deep), strip)
        self.load()

    def load(self) -> None:
        _pack(self._weight, self._bias, self._strips, self._tiled_bias)

    def forward(self, x: np.ndarray) -> np.ndarray:
        assert x.shape == (_round_up(len(x), ROWS), self._deep), "or the code would read elsewhere"
        self._kept = (
            x,
            *_forward(self._code, x, self._strips, self._tiled_bias, self._norm, self._relu),
        )
        return np.asarray(self._kept[1])

    @cached_property
    def _backward_codes(self) -> tuple[int, int]:
        deep, wide = self._deep, self._wide
        of_weight = (Axis(ROWS, left=wide, right=deep),), Axis(self.outputs, deep, 1)
        of_input = (Axis(self.outputs, left=1, right=deep),), Axis(ROWS, deep, wide)
        return compile_products(*of_weight, deep), compile_products(*of_input, deep)

    def backward(
        self, slope: np.ndarray, to_input: bool, to_weight: bool = True
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """From the gradient at the last `forward`'s output, which is overwritten, to that at its
        input, if wanted, and that of each of `parameters`, with the columns padded."""
        assert slope.shape == self._kept[1].shape, "or the code would read elsewhere"
        weight = self._weight
        if to_input and self.inputs != self._deep:
            weight = np.pad(weight, [(0, 0), (0, self._deep - self.inputs)])
        codes, wanted = self._backward_codes, (to_input, to_weight)
        by_input, by_weight, rest = _backward(
            codes, slope, self._kept, weight, self._norm[0], self._relu, *wanted
        )
        return by_input, [by_weight, *rest[: len(self.parameters) - 1]]


def hidden_layers(dense: Any) -> list[Dense]:
    """Of a `DefaultEncoder`, whose layers come in threes: linear, norm and ReLU."""
    return [Dense(f.weight, f.bias, norm) for f, norm in zip(dense[::3], dense[1::3], strict=True)]


def forward(layers: Sequence[Dense], x: np.ndarray) -> np.ndarray:
    for layer in layers:
        x = layer.forward(x)
    return x


def backward(
    layers: Sequence[Dense], slope: np.ndarray, gradients: dict[Tensor, np.ndarray] | None
) -> np.ndarray:
    """Adds each parameter to `gradients`. With None, it gives the gradient at the input instead."""
    for layer in reversed(layers):
        to_input = gradients is None or layer is not layers[0]
        slope, own = layer.backward(slope, to_input, gradients is not None)
        if gradients is not None:
            gradients.update(zip(layer.parameters, own, strict=True))
    return slope


def load(*stacks: Sequence[Dense]) -> None:
    for stack in stacks:
        for layer in stack:
            layer.load()


@kernel
def _pack(weight: np.ndarray, bias: np.ndarray, strips: np.ndarray, tiled: np.ndarray) -> None:
    lanes = strips.shape[2]
    for strip in range(len(strips)):
        rows, out = weight[strip * lanes : (strip + 1) * lanes], strips[strip]
        for i in range(weight.shape[1]):
            for lane in range(len(rows)):
                out[i, lane] = rows[lane, i]
    for row in range(ROWS):
        for o in range(len(bias)):
            tiled[row, o] = bias[o]


@kernel
def _forward(
    code: int, x: np.ndarray, strips: np.ndarray, tiled: np.ndarray, norm: Any, relu: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The output, and for layer norm the standardised sums and each row's 1 / std."""
    (gain, shift, floor), bias = norm, tiled.reshape(-1)
    out = np.empty((len(x), tiled.shape[1]), np.float32)
    standard = np.empty_like(out) if len(gain) else out
    scales = np.empty(len(x), np.float32)
    for first in range(0, len(x), ROWS):
        sums = standard[first : first + ROWS].reshape(-1)
        for k in range(len(sums)):  # as a slice's assignment does not vectorise
            sums[k] = bias[k]
        add_products(code, sums, x[first:], strips)
        if len(gain):
            for row in range(np.uint64(first), np.uint64(first + ROWS)):
                scales[row] = _normalise(standard, out, row, gain, shift, floor)
        if relu:
            block = out[first : first + ROWS].reshape(-1)
            for k in range(len(block)):
                block[k] = rectified(block[k])
    return out, standard, scales


@jit(inline="always")
def _normalise(
    sums: np.ndarray, out: np.ndarray, row: Any, gain: np.ndarray, shift: np.ndarray, floor: float
) -> Any:
    width, mean, squares = len(gain), _ZERO, _ZERO
    for k in range(width):
        mean += sums[row, k]
    mean /= np.float32(width)
    for k in range(width):
        squares += (sums[row, k] - mean) * (sums[row, k] - mean)
    scale = np.float32(1) / np.sqrt(squares / np.float32(width) + np.float32(floor))
    for k in range(width):
        sums[row, k] = (sums[row, k] - mean) * scale
    for k in range(width):
        out[row, k] = sums[row, k] * gain[k] + shift[k]
    for k in range(width, out.shape[1]):
        out[row, k] = 0
    return scale


@kernel
def _backward(
    codes: tuple[int, int],
    slope: np.ndarray,
    kept: Any,
    weight: np.ndarray,
    gain: np.ndarray,
    relu: bool,
    to_input: bool,
    to_weight: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gradients of the input, of the weight, and of the bias, gain and shift."""
    x, out, standard, scales = kept
    by_input = np.zeros((len(x) * to_input, x.shape[1]), np.float32)
    by_weight = np.zeros((len(weight), x.shape[1]), np.float32)
    tiles = np.zeros((3, ROWS * out.shape[1]), np.float32)
    by_bias, by_gain, by_shift = tiles[0], tiles[1], tiles[2]
    for first in range(0, len(x), ROWS):
        block = slope[first : first + ROWS].reshape(-1)
        if relu:
            shown = out[first : first + ROWS].reshape(-1)
            for k in range(len(block)):
                block[k] = block[k] if shown[k] > 0 else _ZERO
        if len(gain):
            normal = standard[first : first + ROWS].reshape(-1)
            for k in range(len(block)):
                by_gain[k] += block[k] * normal[k]
                by_shift[k] += block[k]
            for row in range(np.uint64(first), np.uint64(first + ROWS)):
                _through_norm(slope, standard, row, gain, scales[row])
        for k in range(len(block)):
            by_bias[k] += block[k]
        if to_weight:
            add_products(codes[0], by_weight, block, x[first:])
        if to_input:
            add_products(codes[1], by_input[first:], block, weight)
    rest = np.zeros((3, out.shape[1]), np.float32)
    for kind in range(3):
        rows = tiles[kind].reshape(ROWS, -1)
        for row in range(ROWS):
            for k in range(rest.shape[1]):
                rest[kind, k] += rows[row, k]
    return by_input, by_weight, rest


@jit(inline="always")
def _through_norm(
    slope: np.ndarray, standard: np.ndarray, row: Any, gain: np.ndarray, scale: Any
) -> None:
    width, mean, along = len(gain), _ZERO, _ZERO
    for k in range(width):
        mean += slope[row, k] * gain[k]
        along += slope[row, k] * gain[k] * standard[row, k]
    mean, along = mean / np.float32(width), along / np.float32(width)
    for k in range(width):
        slope[row, k] = scale * (slope[row, k] * gain[k] - mean - standard[row, k] * along)
