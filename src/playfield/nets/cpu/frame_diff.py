"""`FrameDiff.on_any_device` in one compiled pass, from bytes to floats with channels last."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from playfield.core.jit import jit

DIFFERENCE_SCALE = 1 / 16
NEWEST_SCALE = 1 / 64


class Pixels(NamedTuple):
    """Pictures that are still bytes. The last channels stand for themselves, less `mean` and times
    `scale`. Each earlier one stands for the change from it to the next frame."""

    frames: np.ndarray  # [n, C, H, W]
    mean: np.ndarray  # [colours, H, W]
    scale: float


def mixing(pixels: Pixels) -> np.ndarray:
    """The matrix that takes a change in a pixel's bytes to the change in its floats."""
    channels, colours = pixels.frames.shape[1], len(pixels.mean)
    matrix = DIFFERENCE_SCALE * (np.eye(channels, k=colours) - np.eye(channels))
    matrix[-colours:] = pixels.scale * np.eye(channels)[-colours:]
    return matrix.astype(np.float32)


def on_cpu(pixels: Pixels, precision: torch.dtype) -> Tensor:
    out = torch.empty(pixels.frames.shape, dtype=precision, memory_format=torch.channels_last)
    bits = torch.uint32 if precision == torch.float32 else torch.uint16
    _fill_all(*pixels, out.permute(0, 2, 3, 1).flatten(1).view(bits).numpy())
    return out


@jit(nogil=True)
def _fill_all(frames: np.ndarray, mean: np.ndarray, scale: float, out: np.ndarray) -> None:
    planes = np.empty((frames.shape[1], mean[0].size), np.float32)
    for i in range(len(frames)):
        fill(frames[i], mean, scale, planes, out[i])


@jit(nogil=True)
def fill(
    image: np.ndarray, mean: np.ndarray, scale: float, planes: np.ndarray, out: np.ndarray
) -> None:
    """From [C, H, W] to the bits of [H * W * C], by way of `planes` [C, H * W].

    A bfloat16 is a float32's upper half.
    """
    (channels, pixels), colours = planes.shape, len(mean)
    frames, usual = image.reshape(channels, pixels), mean.reshape(colours, pixels)
    bits, dropped = planes.view(np.uint32), np.uint32(32 - 8 * out.itemsize)
    for c in range(channels - colours):
        for p in range(pixels):
            change = np.float32(frames[c + colours, p]) - np.float32(frames[c, p])
            planes[c, p] = change * np.float32(DIFFERENCE_SCALE)
    for c in range(channels - colours, channels):
        centre = usual[c - channels + colours]
        for p in range(pixels):
            planes[c, p] = (np.float32(frames[c, p]) - centre[p]) * np.float32(scale)
    if channels == 4:  # the usual case, which vectorises once the number is a constant
        for p in range(pixels):
            for c in range(4):
                out[4 * p + c] = bits[c, p] >> dropped
    else:
        for c in range(channels):
            for p in range(pixels):
                out[channels * p + c] = bits[c, p] >> dropped
