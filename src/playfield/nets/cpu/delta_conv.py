"""The small network's convolutions, worked out only where a picture differs from a background.

In most games, a few sprites move before a still scene. The background goes through the layers once,
and each picture adds what its own differences change. Any background gives the same features and
gradients as the plain convolutions, up to rounding; a good one gives them several times sooner.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from playfield.core.state import split_rows
from playfield.nets.cpu import delta_kernels as kernels
from playfield.nets.cpu import frame_diff
from playfield.nets.cpu.frame_diff import Pixels
from playfield.nets.cpu.pooling import Cosines, pooling_for
from playfield.nets.cpu.threads import share_out

_PICTURES = 32
"""Taken through together, which fits the cache. Fewer do not repay the background's own pass."""
_SAMPLE = 16
_MOST_CHANGED = 0.35
"""The share of cells above which the plain convolutions are as quick."""


def background_of(frames: np.ndarray, layers: Sequence[nn.Conv2d]) -> np.ndarray | None:
    """For pictures [n, C, H, W]. None if delta convolutions cannot be used, or would not pay."""
    if (
        [(layer.kernel_size[0], layer.stride[0]) for layer in layers] != [(4, 2)] * 2
        or frames.dtype != np.uint8
        or len(frames) < _PICTURES
        or any(side % 4 != 2 for side in frames.shape[2:])
    ):
        return None
    sample = frames[:: len(frames) // _SAMPLE].copy()
    background: np.ndarray = kernels.commonest(sample)
    cells, _ = kernels.changed_cells(sample, background)
    return background if 4 * len(cells) <= _MOST_CHANGED * sample[:, 0].size else None


class DeltaConvolutions:
    """Holds the weights as they are now."""

    def __init__(
        self, background: Pixels, layers: Sequence[nn.Conv2d], cosines: Cosines | None
    ) -> None:
        (first, last), self._background = layers, background.frames[0]
        first_sums = _convolved(frame_diff.on_cpu(background, torch.float32), first)
        last_sums = _convolved(first_sums.relu(), last)
        # The differences are of bytes, so the input stage goes into the first layer's weights.
        on_bytes = torch.from_numpy(frame_diff.mixing(background)).T @ _by_cell(first).flatten(1)
        self._tensors = (
            on_bytes.view(-1, 4 * first.out_channels),
            _bordered(first_sums),
            _by_cell(last).permute(1, 0, 2).flatten(0, 1),
            _bordered(last_sums),
        )
        arrays = [x.detach().contiguous().numpy() for x in self._tensors]
        self._layers = tuple(
            kernels.Layer(weights, sums, kernels.codes_for(*weights.shape, to_inputs=bool(k)))
            for k, (weights, sums) in enumerate((arrays[:2], arrays[2:]))
        )
        self._pooling = pooling_for(cosines, last.out_channels)

    def __call__(self, pixels: Pixels) -> np.ndarray:
        """The features, with no gradient."""
        return self.forward(pixels.frames)[0]

    def features(self, frames: np.ndarray) -> Tensor:
        """With a gradient, if the weights had one."""
        features: Tensor = _WithGradient.apply(self, frames, *self._tensors)
        return features

    def forward(self, frames: np.ndarray) -> tuple[np.ndarray, list[kernels.Pass]]:
        assert frames.shape[1:] == self._background.shape, "or the code would read elsewhere"
        passes: list[Any] = [None] * len(shares := _shares(len(frames)))

        def work(k: int, rows: slice) -> None:
            passes[k] = kernels.forward(frames[rows], self._background, self._layers, self._pooling)

        share_out(work, shares)
        return np.concatenate([each.pooled for each in passes]), passes

    def backward(self, passes: list[kernels.Pass], slopes: np.ndarray) -> list[np.ndarray]:
        found: list[Any] = [None] * len(passes)
        transposed = np.ascontiguousarray(self._layers[1].weights.T)

        def work(k: int, rows: slice) -> None:
            found[k] = kernels.backward(
                passes[k], self._layers, transposed, self._pooling, slopes[rows]
            )

        share_out(work, _shares(len(slopes)))
        return [sum(rest, first) for first, *rest in zip(*found, strict=True)]


class _WithGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, layers: DeltaConvolutions, frames: np.ndarray, *_: Tensor) -> Tensor:
        features, passes = layers.forward(frames)
        ctx.known = layers, passes
        return torch.from_numpy(features)

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        layers, passes = ctx.known
        gradients = layers.backward(passes, slopes.contiguous().numpy())
        return None, None, *map(torch.from_numpy, gradients)


def _shares(pictures: int) -> list[slice]:
    return split_rows(pictures, -(-pictures // _PICTURES))


def _convolved(picture: Tensor, layer: nn.Conv2d) -> Tensor:
    return nn.functional.conv2d(picture, layer.weight, layer.bias, layer.stride)


def _by_cell(layer: nn.Conv2d) -> Tensor:
    """[channels, a cell's 2x2 places, the 2x2 places that it feeds * filters]."""
    filters, channels = layer.weight.shape[:2]
    halves = layer.weight.reshape(filters, channels, 2, 2, 2, 2).flip(2, 4)
    return halves.permute(1, 3, 5, 2, 4, 0).reshape(channels, 4, 4 * filters)


def _bordered(sums: Tensor) -> Tensor:
    return nn.functional.pad(sums[0].permute(1, 2, 0), (0, 0, 1, 1, 1, 1))
