"""How one part of an observation is prepared, before frames are stacked.

Whatever the game gives, a part comes out as one of three spaces: a picture (a uint8 Box
[C, H, W]), numbers (a flat float32 Box) or categories (a flat MultiDiscrete, counted from 0).
"""

from typing import Any, Protocol

import numpy as np
from gymnasium import Space, spaces

from playfield.core.errors import BadInputError
from playfield.core.spaces import categories, check_size
from playfield.games.recipe import Shrink
from playfield.games.settings import ViewSettings
from playfield.games.transforms.pictures import SHORTEST_SIDE, PictureFormat, shrink, taps


class Lens(Protocol):
    def space(self, frames: int) -> Space[Any]:
        """The space of `frames` results joined on the first axis."""

    def __call__(self, values: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Prepare a batch. Only the rows marked in `which` have to be right."""


def numbers(count: int) -> spaces.Box:
    check_size(count)
    return spaces.Box(-np.inf, np.inf, (count,), np.float32)


class NumberLens:
    def __init__(self, part: Space[Any]) -> None:
        self._count = int(np.prod(part.shape or ()))

    def space(self, frames: int) -> Space[Any]:
        return numbers(frames * self._count)

    def __call__(self, values: np.ndarray, which: np.ndarray) -> np.ndarray:
        return values.reshape(len(values), -1).astype(np.float32)


class CategoryLens:
    def __init__(self, part: Space[Any]) -> None:
        self.low, self._count = categories(part)

    def space(self, frames: int) -> Space[Any]:
        check_size(frames * int(self._count.sum()))
        return spaces.MultiDiscrete(np.tile(self._count, frames), np.int32)

    def __call__(self, values: np.ndarray, which: np.ndarray) -> np.ndarray:
        return np.asarray(values.reshape(len(values), -1) - self.low, np.int32)


class PictureLens:
    """Grey, resize, crop, then channels first."""

    def __init__(self, source: PictureFormat, settings: ViewSettings) -> None:
        self.source, self.flatten = source, settings.flatten
        height, width = settings.height or source.height, settings.width or source.width
        if not (settings.height or settings.width) and 0 < settings.fit < max(height, width):
            ratio = max(settings.fit / max(height, width), SHORTEST_SIDE / min(height, width))
            height, width = (round(side * ratio) for side in (height, width))
        self.shrink = Shrink(height, width, settings.grey and source.channels == 3)
        self._small = (height, width, 1 if self.shrink.grey else source.channels)
        self.taps = taps(source.height, height), taps(source.width, width)
        first, last = settings.crop or (0, height - 1)
        if last >= height:
            raise BadInputError(
                f"--game.crop keeps rows up to {last}, but the picture's last is {height - 1}."
            )
        self.rows = slice(first, last + 1)

    def space(self, frames: int) -> Space[Any]:
        _, width, channels = self._small
        shape = (frames * channels, self.rows.stop - self.rows.start, width)
        check_size(count := shape[0] * shape[1] * shape[2])
        return numbers(count) if self.flatten else spaces.Box(0, 255, shape, np.uint8)

    def __call__(self, values: np.ndarray, which: np.ndarray) -> np.ndarray:
        pictures = self.source.standard(values)
        if pictures.shape[1:] != self._small:
            full, pictures = pictures, np.zeros((len(values), *self._small), np.uint8)
            shrink(full, which, *self.taps, pictures)
        planes = pictures[:, self.rows].transpose(0, 3, 1, 2)
        return planes.reshape(len(values), -1) / np.float32(255) if self.flatten else planes


def lens_for(part: Space[Any], settings: ViewSettings) -> Lens:
    if picture := PictureFormat.of(part, settings.layout):
        return PictureLens(picture, settings)
    return (
        NumberLens(part)
        if isinstance(part, spaces.Box | spaces.MultiBinary)
        else CategoryLens(part)
    )
