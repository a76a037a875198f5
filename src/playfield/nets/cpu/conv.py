"""From bytes through every convolution and ReLU in compiled code, for learning on a CPU.

With so few channels, torch spends longer moving memory than multiplying. Here each picture goes
through all the layers, forward or back, while it is in the cache.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from playfield.core.jit import jit
from playfield.nets.cpu.activation import rectified
from playfield.nets.cpu.conv_kernels import (
    ConvShape,
    forward_code,
    image_code,
    weights_code,
)
from playfield.nets.cpu.frame_diff import Pixels, fill
from playfield.nets.cpu.llvm_gemm import LANES, add_products
from playfield.nets.cpu.pooling import Cosines, Pooling, pool, pooled_size, pooling_for, unpool
from playfield.nets.cpu.threads import share_out, shares_of

PerLayer = tuple[np.ndarray, ...]
Layers = tuple[np.ndarray, PerLayer, PerLayer, Pooling]
"""The addresses of their code, their weights, their biases at every place, and the pooling."""

_LEAST_SHARE = 4
"""Fewer pictures are not worth handing to another thread."""


@jit
def _aligned(size: int) -> np.ndarray:
    """Zeros that start at a cache line, as vectors that straddle two are a fifth slower."""
    floats = np.zeros(size + LANES, np.float32)
    start = -np.int64(floats.ctypes.data // 4) % LANES
    return floats[start : start + size]


@jit
def _rectify(sums: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    """The sums are cleared for the next picture."""
    for k in range(len(sums)):
        out[k], sums[k] = rectified(sums[k] + bias[k]), 0


@jit(nogil=True)
def _forward(pixels: Any, layers: Layers, outs: Sequence[np.ndarray], pooled: np.ndarray) -> None:
    """An array of `outs` with one row is used again for each picture. `pooled` starts as zeros."""
    (frames, mean, scale), (codes, weights, biases, pooling) = pixels, layers
    planes = np.empty((frames.shape[1], mean[0].size), np.float32)
    image = np.empty(planes.size, np.float32)
    scratch = [_aligned(len(bias)) for bias in biases]
    for i in range(len(frames)):
        fill(frames[i], mean, scale, planes, image.view(np.uint32))
        given = image
        for layer, sums in enumerate(scratch):
            out = outs[layer][i % len(outs[layer])]
            add_products(codes[layer], sums, given, weights[layer])
            _rectify(sums, biases[layer], out)
            given = out
        pool(pooling, given, pooled[i])


@jit(nogil=True)
def _backward(
    pixels: Any,
    codes: tuple[np.ndarray, np.ndarray],
    pooling: Pooling,
    known: tuple[PerLayer, PerLayer, np.ndarray],
    by_weights: PerLayer,
    by_biases: PerLayer,
) -> None:
    (frames, mean, scale), (weights, outs, by_features) = pixels, known
    planes = np.empty((frames.shape[1], mean[0].size), np.float32)
    image = np.empty(planes.size, np.float32)
    by_sums = [_aligned(len(bias)) for bias in by_biases]
    by_outs = [_aligned(len(bias)) for bias in by_biases]
    for i in range(len(frames)):
        fill(frames[i], mean, scale, planes, image.view(np.uint32))
        by_out = unpool(pooling, by_features[i])
        for layer in range(len(outs) - 1, -1, -1):
            out, by_sum, by_bias = outs[layer][i], by_sums[layer], by_biases[layer]
            for k in range(len(out)):
                slope = by_out[k]
                by_sum[k] = slope = slope if out[k] > 0 else np.float32(0)
                by_bias[k] += slope
            given = outs[layer - 1][i] if layer else image
            add_products(codes[0][layer], by_weights[layer], given, by_sum)
            if layer:
                by_out = by_outs[layer - 1]
                by_out[:] = 0
                add_products(codes[1][layer - 1], by_out, by_sum, weights[layer])


def _flat(tensors: Sequence[Tensor], *order: int) -> PerLayer:
    return tuple(tensor.detach().permute(order).contiguous().view(-1).numpy() for tensor in tensors)


def _laid_out(
    shapes: list[ConvShape],
    weights: Sequence[Tensor],
    biases: Sequence[Tensor],
    cosines: Cosines | None,
) -> Layers:
    tiled = tuple(
        np.tile(bias.detach().numpy(), shape.out).ravel()
        for bias, shape in zip(biases, shapes, strict=True)
    )
    codes = np.array([forward_code(shape) for shape in shapes])
    return codes, _flat(weights, 2, 3, 1, 0), tiled, pooling_for(cosines, shapes[-1].filters)


_Plan = tuple[Pixels, list[ConvShape], Cosines | None]


class _Layers(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, plan: _Plan, learning: bool, *parameters: Tensor) -> Tensor:
        pixels, shapes, cosines = ctx.plan = plan
        count, weights = len(pixels.frames), parameters[::2]
        layers = _laid_out(shapes, weights, parameters[1::2], cosines)
        shares, ctx.pooling = shares_of(count, _LEAST_SHARE), layers[3]
        whole = [learning] * (len(shapes) - 1) + [learning or cosines is None]
        outs = [
            torch.empty(count if kept else len(shares), len(bias), dtype=torch.float32)
            for kept, bias in zip(whole, layers[2], strict=True)
        ]
        pooled = torch.zeros(count, pooled_size(ctx.pooling), dtype=torch.float32)

        def work(k: int, rows: slice) -> None:
            own = tuple(
                out.numpy()[rows if kept else slice(k, k + 1)]
                for out, kept in zip(outs, whole, strict=True)
            )
            _forward((pixels.frames[rows], *pixels[1:]), layers, own, pooled.numpy()[rows])

        share_out(work, shares)
        ctx.save_for_backward(*weights, *outs)
        return outs[-1] if cosines is None else pooled

    @staticmethod
    def backward(ctx: Any, by_features: Tensor) -> tuple[Tensor | None, ...]:
        pixels, shapes, _ = ctx.plan
        weights, outs = ctx.saved_tensors[: len(shapes)], ctx.saved_tensors[len(shapes) :]
        shares = shares_of(len(by_features), _LEAST_SHARE)
        by_weights = [w.new_zeros(len(shares), *w.permute(2, 3, 1, 0).shape) for w in weights]
        by_biases = [out.new_zeros(len(shares), out.shape[1]) for out in outs]
        codes = (
            np.array([weights_code(shape) for shape in shapes]),
            np.array([image_code(shape) for shape in shapes[1:]], np.int64),
        )
        flat, slopes = _flat(weights, 2, 0, 3, 1), by_features.contiguous().numpy()

        def work(k: int, rows: slice) -> None:
            _backward(
                (pixels.frames[rows], *pixels[1:]),
                codes,
                ctx.pooling,
                (flat, tuple(out.detach().numpy()[rows] for out in outs), slopes[rows]),
                tuple(sums.numpy()[k].ravel() for sums in by_weights),
                tuple(sums.numpy()[k] for sums in by_biases),
            )

        share_out(work, shares)
        gradients: list[Tensor | None] = [None, None]
        for shape, by_weight, by_bias in zip(shapes, by_weights, by_biases, strict=True):
            gradients.append(by_weight.sum(dim=0).permute(3, 2, 0, 1))
            gradients.append(by_bias.view(-1, shape.filters).sum(dim=0))
        return tuple(gradients)


def _shapes_of(image: Sequence[int], layers: Sequence[nn.Conv2d]) -> list[ConvShape]:
    (channels, height, width), shapes = image, []
    for layer in layers:
        filters, taken, size, _ = layer.weight.shape
        assert channels == taken, "the compiled code would read the wrong memory"
        shapes.append(shape := ConvShape(channels, height, width, filters, size, layer.stride[0]))
        channels, (height, width) = filters, shape.out
    return shapes


def features_of(pixels: Pixels, layers: Sequence[nn.Conv2d], cosines: Cosines | None) -> Tensor:
    """[n, H * W * C] after unpadded `layers`, each with a ReLU and a multiple of LANES filters.
    With `cosines`, they are pooled to [n, waves * C]."""
    plan = pixels, _shapes_of(pixels.frames.shape[1:], layers), cosines
    parameters = (parameter for layer in layers for parameter in (layer.weight, layer.bias))
    features: Tensor = _Layers.apply(plan, torch.is_grad_enabled(), *parameters)
    return features


class PlainConvolutions:
    """As `features_of` with no gradient, for many calls with the same weights."""

    def __init__(
        self, image: tuple[int, ...], layers: Sequence[nn.Conv2d], cosines: Cosines | None
    ) -> None:
        biases: list[Any] = [layer.bias for layer in layers]
        self._image, weights = image, [layer.weight for layer in layers]
        self._layers = _laid_out(_shapes_of(image, layers), weights, biases, cosines)

    def __call__(self, pixels: Pixels) -> np.ndarray:
        assert pixels.frames.shape[1:] == self._image, "or the code would read the wrong memory"
        biases, pooled = self._layers[2], pooled_size(self._layers[3])
        features = np.zeros((len(pixels.frames), pooled or len(biases[-1])), np.float32)

        def work(_: int, rows: slice) -> None:
            scratch = tuple(np.empty((1, len(bias)), np.float32) for bias in biases)
            outs = scratch if pooled else (*scratch[:-1], features[rows])
            _forward((pixels.frames[rows], *pixels[1:]), self._layers, outs, features[rows])

        share_out(work, shares_of(len(features), _LEAST_SHARE))
        return features
