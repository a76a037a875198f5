"""Recognising pictures, turning them grey and resizing them, in exact integer arithmetic."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from playfield.core.jit import jit

SHORTEST_SIDE = 12
_MOST_CHANNELS = 64
_FLOAT_RANGES = ((0, 1), (-1, 1), (0, 255))


class Taps(NamedTuple):
    """How much of each source pixel lies under each pixel of a resized line."""

    first: np.ndarray  # [new], the first source pixel
    sources: np.ndarray  # [new], how many
    weight: np.ndarray  # [new, most]; each row sums to the old length


def taps(old: int, new: int) -> Taps:
    # On a line of old * new units, a source pixel is `new` long and a resized one `old`.
    starts = np.arange(new) * old
    first = starts // new
    lefts = (first[:, None] + np.arange(old // new + 2)) * new
    overlap = np.minimum(lefts + new, starts[:, None] + old) - np.maximum(lefts, starts[:, None])
    return Taps(first, (overlap > 0).sum(axis=1), overlap.clip(0).astype(np.int32))


@jit(inline="always")
def luma(red: int, green: int, blue: int) -> Any:
    return (299 * np.uint32(red) + 587 * np.uint32(green) + 114 * np.uint32(blue) + 500) // 1000


@jit
def resample(image: np.ndarray, down: Taps, across: Taps, out: np.ndarray) -> None:
    """Area interpolation from `image` [H, W, C] into `out` [h, w, C]."""
    height, width, channels = image.shape
    rows = image.reshape(height, width * channels)
    line, above = np.empty(width * channels, np.int32), np.full(width * channels, -1, np.int32)
    area = height * width
    # Unsigned indices spare numba its test for negative ones, which is most of the work here.
    stride = np.uint64(channels)
    for y in range(out.shape[0]):
        line[:] = 0
        for k in range(down.sources[y]):
            weight, row = down.weight[y, k], rows[down.first[y] + k]
            for x in range(len(line)):
                line[x] += np.int32(weight * np.int32(row[x]))
        changes = 0
        for x in range(len(line)):
            changes |= line[x] ^ above[x]
            above[x] = line[x]
        for c in range(channels):
            for x in range(out.shape[1]):
                if not changes:  # as in much of a game's picture
                    out[y, x, c] = out[y - 1, x, c]
                    continue
                total, at = area // 2, np.uint64(across.first[x] * channels + c)
                for k in range(across.sources[x]):
                    total += across.weight[x, np.uint64(k)] * line[at]
                    at += stride
                out[y, x, c] = np.uint8(np.int32((total + 0.5) * (1 / area)))


@jit(nogil=True)
def shrink(
    images: np.ndarray, which: np.ndarray, down: Taps, across: Taps, out: np.ndarray
) -> None:
    """Resize the marked `images` [n, H, W, C] into `out` [n, h, w, C or 1 for grey]."""
    _, height, width, channels = images.shape
    grey = np.empty((height, width, 1), np.uint8)
    for i in range(len(images)):
        if which[i] and out.shape[3] == channels:
            resample(images[i], down, across, out[i])
        elif which[i]:
            colours, shades = images[i].reshape(-1), grey.reshape(-1)
            for p in range(len(shades)):
                shades[p] = luma(colours[3 * p], colours[3 * p + 1], colours[3 * p + 2])
            resample(grey, down, across, out[i])


class ImageFormat:
    """How a game lays out and scales one kind of picture."""

    def __init__(self, space: spaces.Box, axes: tuple[int, ...]) -> None:
        self.space, self.axes = space, axes
        self.height, self.width, *channels = (space.shape[axis] for axis in axes)
        self.channels = int(np.prod(channels))
        self.low, self.high = float(space.low.min()), float(space.high.max())

    @classmethod
    def of(cls, space: Space[Any], layout: str = "auto") -> "ImageFormat | None":
        """None for anything that is better read as a list of numbers."""
        if not isinstance(space, spaces.Box) or not 2 <= len(space.shape) <= 4:
            return None
        low, high = space.low.min(), space.high.max()
        if (
            (low, high) not in _FLOAT_RANGES
            if space.dtype.kind == "f"
            else not 0 <= low < high < 256
        ):
            return None
        *stacked, first, _, last = (0, *range(len(space.shape)))[-max(3, len(space.shape)) :]
        if len(space.shape) == 2:
            axes: tuple[int, ...] = (0, 1)
        elif layout == "chw" or (layout == "auto" and space.shape[first] < space.shape[last]):
            axes = (first + 1, last, *stacked, first)
        else:
            axes = (first, first + 1, *stacked, last)
        found = cls(space, axes)
        fits = min(found.height, found.width) >= SHORTEST_SIDE and found.channels <= _MOST_CHANNELS
        return found if fits else None

    def standard(self, images: np.ndarray) -> np.ndarray:
        """A batch as uint8 [n, H, W, C], from 0 to 255."""
        if images.dtype != np.uint8 or (self.low, self.high) != (0, 255):
            scaled = (images - np.float32(self.low)) * np.float32(255 / (self.high - self.low))
            images = (scaled + 0.5).clip(0, 255).astype(np.uint8)
        moved = np.ascontiguousarray(images.transpose(0, *(axis + 1 for axis in self.axes)))
        return moved.reshape(len(images), self.height, self.width, self.channels)

    def native(self, images: np.ndarray) -> np.ndarray:
        """The inverse of `standard`."""
        spread = images.reshape(len(images), *(self.space.shape[axis] for axis in self.axes))
        scaled = spread * ((self.high - self.low) / 255) + self.low
        rounded = scaled if self.space.dtype.kind == "f" else scaled.round()
        back = rounded.transpose(0, *(np.argsort(self.axes) + 1))
        return np.ascontiguousarray(back, self.space.dtype)


def find_images(parts: dict[str, Space[Any]], layout: str = "auto") -> dict[str, ImageFormat]:
    formats = {name: ImageFormat.of(part, layout) for name, part in parts.items()}
    return {name: found for name, found in formats.items() if found}
