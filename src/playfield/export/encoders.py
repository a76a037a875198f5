"""The view's encoders in torch, giving the same whole numbers as floats."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from playfield.games.transforms.encoders import CategoryEncoder, ImageEncoder
from playfield.games.transforms.images import Taps


def prepare(encoder: Any, obs: Tensor) -> Tensor:
    if isinstance(encoder, ImageEncoder):
        return _image(encoder, obs)
    values = obs[..., None].flatten(1)
    if isinstance(encoder, CategoryEncoder):
        return (values - torch.tensor(encoder.low)).float()
    return values.double() if encoder.dtype == np.float64 else values.float()


def _image(encoder: ImageEncoder, obs: Tensor) -> Tensor:
    source, pixels = encoder.source, obs.float()
    if obs.dtype != torch.uint8 or (source.low, source.high) != (0, 255):
        pixels = (
            ((pixels - source.low) * (255 / (source.high - source.low)) + 0.5).clamp(0, 255).floor()
        )
    pixels = pixels.permute(0, *(axis + 1 for axis in source.axes))
    planes = pixels.reshape(-1, source.height, source.width, source.channels).permute(0, 3, 1, 2)
    if encoder.shrink.grey:
        planes = _rounded(299 * planes[:, :1] + 587 * planes[:, 1:2] + 114 * planes[:, 2:], 1000)
    if (encoder.shrink.height, encoder.shrink.width) != (source.height, source.width):
        down, across = (
            _matrix(encoder.taps[0], source.height),
            _matrix(encoder.taps[1], source.width),
        )
        planes = _rounded(down @ planes.double() @ across.T, source.height * source.width)
    return planes[:, :, encoder.rows] / (255 if encoder.flatten else 1)


def _rounded(totals: Tensor, count: int) -> Tensor:
    return ((totals.double() + (count // 2 + 0.5)) / count).floor().float()


def _matrix(taps: Taps, old: int) -> Tensor:
    matrix = np.zeros((len(taps.first), old + taps.weight.shape[1]))
    np.put_along_axis(
        matrix, taps.first[:, None] + np.arange(taps.weight.shape[1]), taps.weight, axis=1
    )
    return torch.tensor(matrix[:, :old])
