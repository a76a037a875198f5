"""How each part of an observation is read: as numbers, a picture, a grid and so on."""

from collections.abc import Mapping
from typing import Any

from gymnasium import Space, spaces

from playfield.core.errors import BadInputError, did_you_mean
from playfield.core.spaces import categories
from playfield.games.settings import ViewSettings
from playfield.games.transforms.images import ImageFormat

Parts = Mapping[str, Space[Any]]

READINGS = {
    "numbers": "a list of numbers",
    "rounded": "a list of numbers, rounded to float32",
    "categories": "categories, one-hot",
    "picture": "a picture of 256 shades",
    "codes": "a grid of codes, with a plane for each code",
    "planes": "a grid of planes",
    "heatmap": "a grid of measurements, each standardised",
    "entities": "a table with a row for each entity",
}
GRIDS = ("codes", "planes", "heatmap")
MOST_CODES = 64


def readings(parts: Parts, settings: ViewSettings) -> dict[str, str]:
    """What `--game.read` says of each part, and for the others what their spaces suggest."""
    found = {name: _usual(part, settings) for name, part in parts.items()}
    for name, reading in _named(parts, settings).items():
        if not can_read(parts[name], reading, settings.layout):
            possible = [r for r in READINGS if can_read(parts[name], r, settings.layout)]
            raise BadInputError(
                f"The observation '{name}' is {parts[name]}, which cannot be read as {reading}. "
                f"--game.read takes {' or '.join(possible)} for it."
            )
        found[name] = reading
    return found


def _named(parts: Parts, settings: ViewSettings) -> dict[str, str]:
    named, in_order = {}, len(settings.read) == len(parts)
    for i, item in enumerate(settings.read):
        name, _, reading = item.rpartition("=")
        if (reading := reading.strip().lower()) not in READINGS:
            raise BadInputError(
                f"--game.read cannot be '{reading}'.{did_you_mean(reading, READINGS)} "
                f"It takes {', '.join(READINGS)}."
            )
        if (name := name.strip() or (list(parts)[i] if in_order else "")) not in parts:
            raise BadInputError(
                f"--game.read takes PART={reading}, where PART is one of {', '.join(parts)}."
            )
        named[name] = reading
    return named


def _usual(part: Space[Any], settings: ViewSettings) -> str:
    if not isinstance(part, spaces.Box | spaces.MultiBinary):
        return "categories"
    if (image := ImageFormat.of(part, settings.layout)) is None:
        return "numbers"
    if image.space.dtype.kind != "f":
        return "picture"
    # Rounding to shades would lose small differences, so only a view that merges pixels may.
    shrunk = 0 < settings.fit < max(image.height, image.width)
    if shrunk or settings.grey or settings.width or settings.height or settings.crop:
        return "picture"
    return "numbers" if settings.flatten else "heatmap"


def can_read(part: Space[Any], reading: str, layout: str) -> bool:
    axes = len(part.shape or ())
    if reading == "picture":
        return ImageFormat.of(part, layout) is not None
    if reading in ("planes", "heatmap"):
        return 2 <= axes <= 4
    if reading == "entities":
        return axes == 2 and (part.shape or (0,))[0] > 1
    if reading not in ("categories", "codes"):
        return True
    if isinstance(part, spaces.Box) and (part.dtype.kind == "f" or not part.is_bounded()):
        return False
    if reading == "codes":
        low, count = code_range(part)
        return axes in (2, 3) and count <= MOST_CODES and abs(low) < 2**24
    return not isinstance(part, spaces.Box) or code_range(part)[1] <= MOST_CODES


def code_range(part: Space[Any]) -> tuple[int, int]:
    """The lowest code in a part of whole numbers, and how many follow from there."""
    if isinstance(part, spaces.Box):
        return int(part.low.min()), int(part.high.max()) - int(part.low.min()) + 1
    low, count = categories(part)
    return int(low.min()), int((low + count).max() - low.min())


def as_grid(part: Space[Any], layout: str) -> str | None:
    """The reading that keeps a part's rows and columns, if it has any."""
    if not can_read(part, "planes", layout):
        return None
    if len(part.shape or ()) == 2 and can_read(part, "codes", layout):
        return "codes"
    small = not isinstance(part, spaces.Box) or (part.low.min() >= -1 and part.high.max() <= 1)
    return "planes" if small else "heatmap"


def grid_axes(shape: tuple[int, ...], layout: str) -> tuple[int, ...]:
    """The axes of a grid in the order planes..., rows, columns."""
    *stacked, first, middle, last = (0, *range(len(shape)))[-max(3, len(shape)) :]
    if len(shape) == 2:
        return 0, 1
    if layout == "auto":
        a, b, c = shape[-3:]
        # The sides are the two that are most alike. Gymnasium puts planes last, so that wins ties.
        planes_first = b == c != a or (a < min(b, c) and max(b / c, c / b) < b / a)
        layout = "chw" if planes_first else "hwc"
    return (*stacked, first, middle, last) if layout == "chw" else (*stacked, last, first, middle)
