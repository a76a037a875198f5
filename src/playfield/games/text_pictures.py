"""A picture of a game that can only be shown as text."""

import functools
import re

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_CELL, _MARGIN, _SMALLEST = (16, 28), 1, (24, 6)
_COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*m")


def without_colours(text: str) -> str:
    return _COLOUR_CODES.sub("", text)


def draw_text(text: str, like: str = "") -> np.ndarray:
    """Its size follows `like`, the game's first text, as a video needs one size throughout."""
    lines, first = (without_colours(x).expandtabs().splitlines() for x in (text, like or text))
    columns = max([_SMALLEST[0], *map(len, first)]) + 4 * _MARGIN
    rows = max(_SMALLEST[1], len(first)) + 2 * _MARGIN
    image = Image.new("RGB", (columns * _CELL[0], rows * _CELL[1]), "#0b1120")
    pen = ImageDraw.Draw(image)
    for y, line in enumerate(lines[: rows - _MARGIN], _MARGIN):
        for x, character in enumerate(line[: columns - 2 * _MARGIN], 2 * _MARGIN):
            centre = (x + 0.5) * _CELL[0], (y + 0.5) * _CELL[1]
            pen.text(centre, character, "#f1f5f9", _font(), anchor="mm")
    return np.asarray(image)


@functools.cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(22)
