"""How one part of an observation is prepared, before frames are stacked.

Whatever the game gives, a part comes out as one of three spaces: a picture (a uint8 Box
[C, H, W]), numbers (a flat Box of floats) or categories (a flat MultiDiscrete, counted from 0). A
grid stays flat until the network gives it back its shape.
"""

from typing import Any, Protocol

import numpy as np
from gymnasium import Space, spaces

from playfield.core.errors import BadInputError, GameError
from playfield.core.spaces import ROOT, categories, check_size
from playfield.games.config import Resize
from playfield.games.settings import ViewSettings
from playfield.games.transforms.images import SHORTEST_SIDE, ImageFormat, shrink, taps
from playfield.games.transforms.readings import code_range, readings


class ObsEncoder(Protocol):
    def space(self, frames: int) -> Space[Any]:
        """The space of `frames` results joined on the first axis."""

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Prepare a batch. The result may be a view of it, and is yet to get the space's dtype."""


def numbers(count: int, dtype: type[np.floating[Any]] = np.float32) -> spaces.Box:
    check_size(count)
    return spaces.Box(-np.inf, np.inf, (count,), dtype)


def _fits_float32(part: Space[Any]) -> bool:
    if np.can_cast(np.dtype(part.dtype), np.float32) or not isinstance(part, spaces.Box):
        return True
    return part.dtype.kind != "f" and part.low.min() >= -(2**24) and part.high.max() <= 2**24


class NumberEncoder:
    def __init__(self, part: Space[Any], exact: bool) -> None:
        self._count = int(np.prod(part.shape or ()))
        self.dtype = np.float64 if exact and not _fits_float32(part) else np.float32

    def space(self, frames: int) -> Space[Any]:
        return numbers(frames * self._count, self.dtype)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return values.reshape(len(values), -1)


def _refuse_unknown_codes(values: np.ndarray, low: int, count: int) -> None:
    """Zero passes: it is what a seat sees before its first turn."""
    if values.size and (values.min() < min(low, 0) or values.max() > max(low + count - 1, 0)):
        raise GameError(
            f"The game's observation held values from {values.min()} to {values.max()}, and its "
            f"space allows {low} to {low + count - 1}. Widen the space."
        )


class CodeEncoder(NumberEncoder):
    """The network has a plane for each code that the space allows, and for no other."""

    def __init__(self, part: Space[Any]) -> None:
        super().__init__(part, exact=False)
        self._range = code_range(part)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        _refuse_unknown_codes(values, *self._range)
        return super().__call__(values)


class CategoryEncoder:
    def __init__(self, part: Space[Any]) -> None:
        self.low, self._count = categories(part)
        # `StepValidator` checks the other spaces.
        self._range = code_range(part) if isinstance(part, spaces.Box) else None
        self._from_zero = not self.low.any()

    def space(self, frames: int) -> Space[Any]:
        check_size(frames * int(self._count.sum()))
        return spaces.MultiDiscrete(np.tile(self._count, frames), np.int32)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self._range:
            _refuse_unknown_codes(values, *self._range)
        flat = values.reshape(len(values), -1)
        return flat if self._from_zero else flat - self.low


class ImageEncoder:
    """Grey, resize, crop, then channels first."""

    def __init__(self, source: ImageFormat, settings: ViewSettings) -> None:
        self.source, self.flatten = source, settings.flatten
        height, width = settings.height or source.height, settings.width or source.width
        if not (settings.height or settings.width) and 0 < settings.fit < max(height, width):
            ratio = max(settings.fit / max(height, width), SHORTEST_SIDE / min(height, width))
            height, width = (round(side * ratio) for side in (height, width))
        self.shrink = Resize(height, width, settings.grey and source.channels == 3)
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

    def __call__(self, values: np.ndarray) -> np.ndarray:
        self._refuse_clipping(values)
        images = self.source.standard(values)
        if images.shape[1:] != self._small:
            full, images = images, np.zeros((len(values), *self._small), np.uint8)
            shrink(full, np.ones(len(full), bool), *self.taps, images)
        planes = images[:, self.rows].transpose(0, 3, 1, 2)
        return planes.reshape(len(values), -1) / np.float32(255) if self.flatten else planes

    def _refuse_clipping(self, values: np.ndarray) -> None:
        low, high = self.source.low, self.source.high
        if values.dtype == np.uint8 and (low, high) == (0, 255):
            return
        slack = (high - low) / 510  # half a shade
        if values.min() < low - slack or values.max() > high + slack:
            raise GameError(
                f"The game's picture held values from {values.min():g} to {values.max():g}, and "
                f"its space allows {low:g} to {high:g}. Widen the space, or scale the picture."
            )


def encoder_for(part: Space[Any], settings: ViewSettings, reading: str | None = None) -> ObsEncoder:
    """Without a `reading`, `part` is taken for the whole observation."""
    reading = reading or readings({ROOT: part}, settings)[ROOT]
    if reading == "picture" and (image := ImageFormat.of(part, settings.layout)):
        return ImageEncoder(image, settings)
    if reading == "categories":
        return CategoryEncoder(part)
    if reading == "codes":
        return CodeEncoder(part)
    return NumberEncoder(part, exact=reading in ("numbers", "heatmap", "entities"))
