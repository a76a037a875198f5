"""From bytes through every convolution and ReLU in compiled code, for learning on one CPU thread.

With so few channels, torch spends longer moving memory than multiplying. Here each picture goes
through all the layers, forward or back, while it is in the cache.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from playfield.agents.convolution_code import Shape, forward_code, picture_code, weights_code
from playfield.agents.motion import Pixels, fill
from playfield.agents.products import LANES, add_products

PerLayer = tuple[np.ndarray, ...]


@njit(cache=True)
def _aligned(size: int) -> np.ndarray:
    """Zeros that start at a cache line, as vectors that straddle two are a fifth slower."""
    floats = np.zeros(size + LANES, np.float32)
    start = -np.int64(floats.ctypes.data // 4) % LANES
    return floats[start : start + size]


@njit(cache=True)
def _rectify(sums: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    """The sums are cleared for the next picture."""
    for k in range(len(sums)):
        total, sums[k] = sums[k] + bias[k], 0
        out[k] = np.float32(0) if total < 0 else total  # max would hide a NaN


@njit(cache=True, nogil=True)
def _forward(
    pixels: Any, codes: np.ndarray, weights: PerLayer, biases: PerLayer, outs: PerLayer
) -> None:
    """An array of `outs` with one row is used again for each picture."""
    frames, mean, scale = pixels
    planes = np.empty((frames.shape[1], mean[0].size), np.float32)
    picture = np.empty(planes.size, np.float32)
    scratch = [_aligned(len(bias)) for bias in biases]
    for i in range(len(frames)):
        fill(frames[i], mean, scale, planes, picture.view(np.uint32))
        given = picture
        for layer, sums in enumerate(scratch):
            out = outs[layer][i % len(outs[layer])]
            add_products(codes[layer], sums, given, weights[layer])
            _rectify(sums, biases[layer], out)
            given = out


@njit(cache=True, nogil=True)
def _backward(
    pixels: Any,
    codes: tuple[np.ndarray, np.ndarray],
    known: tuple[PerLayer, PerLayer, np.ndarray],
    by_weights: PerLayer,
    by_biases: PerLayer,
) -> None:
    (frames, mean, scale), (weights, outs, by_features) = pixels, known
    planes = np.empty((frames.shape[1], mean[0].size), np.float32)
    picture = np.empty(planes.size, np.float32)
    by_sums = [_aligned(len(bias)) for bias in by_biases]
    by_outs = [_aligned(len(bias)) for bias in by_biases]
    for i in range(len(frames)):
        fill(frames[i], mean, scale, planes, picture.view(np.uint32))
        by_out = by_features[i]
        for layer in range(len(outs) - 1, -1, -1):
            out, by_sum, by_bias = outs[layer][i], by_sums[layer], by_biases[layer]
            for k in range(len(out)):
                slope = by_out[k]
                by_sum[k] = slope = slope if out[k] > 0 else np.float32(0)
                by_bias[k] += slope
            given = outs[layer - 1][i] if layer else picture
            add_products(codes[0][layer], by_weights[layer], given, by_sum)
            if layer:
                by_out = by_outs[layer - 1]
                by_out[:] = 0
                add_products(codes[1][layer - 1], by_out, by_sum, weights[layer])


def _flat(tensors: Sequence[Tensor], *order: int) -> PerLayer:
    return tuple(tensor.detach().permute(order).contiguous().view(-1).numpy() for tensor in tensors)


class _Layers(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, pixels: Pixels, shapes: list[Shape], learning: bool, *parameters: Tensor
    ) -> Tensor:
        count, weights, biases = len(pixels.frames), parameters[::2], parameters[1::2]
        tiled = tuple(
            np.tile(bias.detach().numpy(), shape.out).ravel()
            for bias, shape in zip(biases, shapes, strict=True)
        )
        rows = [count if learning else 1] * (len(shapes) - 1) + [count]
        outs = [
            torch.empty(n, len(bias), dtype=torch.float32)
            for n, bias in zip(rows, tiled, strict=True)
        ]
        codes = np.array([forward_code(shape) for shape in shapes])
        arrays = tuple(out.numpy() for out in outs)
        _forward(tuple(pixels), codes, _flat(weights, 2, 3, 1, 0), tiled, arrays)
        ctx.pixels, ctx.shapes = pixels, shapes
        ctx.save_for_backward(*weights, *outs)
        return outs[-1]

    @staticmethod
    def backward(ctx: Any, by_features: Tensor) -> tuple[Tensor | None, ...]:
        shapes: list[Shape] = ctx.shapes
        weights, outs = ctx.saved_tensors[: len(shapes)], ctx.saved_tensors[len(shapes) :]
        by_weights = [weight.new_zeros(weight.permute(2, 3, 1, 0).shape) for weight in weights]
        by_biases = [out.new_zeros(out.shape[1]) for out in outs]
        _backward(
            tuple(ctx.pixels),
            (
                np.array([weights_code(shape) for shape in shapes]),
                np.array([picture_code(shape) for shape in shapes[1:]]),
            ),
            (
                _flat(weights, 2, 0, 3, 1),
                tuple(out.detach().numpy() for out in outs),
                by_features.contiguous().numpy(),
            ),
            _flat(by_weights, 0, 1, 2, 3),
            _flat(by_biases, 0),
        )
        gradients: list[Tensor | None] = [None, None, None]
        for shape, by_weight, by_bias in zip(shapes, by_weights, by_biases, strict=True):
            gradients += by_weight.permute(3, 2, 0, 1), by_bias.view(-1, shape.filters).sum(dim=0)
        return tuple(gradients)


def features_of(pixels: Pixels, layers: Sequence[nn.Conv2d]) -> Tensor:
    """[n, H * W * C] after unpadded `layers`, each with a ReLU and a multiple of LANES filters."""
    _, channels, height, width = pixels.frames.shape
    shapes, parameters = [], list[Any]()
    for layer in layers:
        filters, taken, size, _ = layer.weight.shape
        assert channels == taken, "the compiled code would read the wrong memory"
        shapes.append(shape := Shape(channels, height, width, filters, size, layer.stride[0]))
        channels, (height, width) = filters, shape.out
        parameters += layer.weight, layer.bias
    features: Tensor = _Layers.apply(pixels, shapes, torch.is_grad_enabled(), *parameters)
    return features
