"""`Motion.on_any_device` in one compiled pass, from bytes to floats with channels last."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

DIFFERENCE_SCALE = 1 / 16
NEWEST_SCALE = 1 / 64


def on_cpu(pictures: Tensor, mean: Tensor, precision: torch.dtype) -> Tensor:
    out = torch.empty(pictures.shape, dtype=precision, memory_format=torch.channels_last)
    bits = torch.uint32 if precision == torch.float32 else torch.uint16
    _fill(
        pictures.flatten(2).numpy(),
        mean.flatten(1).numpy(),
        out.permute(0, 2, 3, 1).flatten(1).view(bits).numpy(),
    )
    return out


@njit(cache=True, nogil=True)
def _fill(frames: np.ndarray, mean: np.ndarray, out: np.ndarray) -> None:
    """From [n, C, pixels] to the bits of [n, pixels * C]. A bfloat16 is a float32's upper half."""
    rows, channels, pixels = frames.shape
    colours = len(mean)
    planes = np.empty((channels, pixels), np.float32)
    bits, dropped = planes.view(np.uint32), np.uint32(32 - 8 * out.itemsize)
    for i in range(rows):
        for c in range(channels - colours):
            for p in range(pixels):
                change = np.float32(frames[i, c + colours, p]) - np.float32(frames[i, c, p])
                planes[c, p] = change * np.float32(DIFFERENCE_SCALE)
        for c in range(channels - colours, channels):
            usual = mean[c - channels + colours]
            for p in range(pixels):
                planes[c, p] = (np.float32(frames[i, c, p]) - usual[p]) * np.float32(NEWEST_SCALE)
        target = out[i]
        if channels == 4:  # the usual case, which vectorises once the number is a constant
            for p in range(pixels):
                for c in range(4):
                    target[4 * p + c] = bits[c, p] >> dropped
        else:
            for c in range(channels):
                for p in range(pixels):
                    target[channels * p + c] = bits[c, p] >> dropped
