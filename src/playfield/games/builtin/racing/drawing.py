from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from playfield.games.builtin.canvas import SEAT_COLOURS, Canvas
from playfield.games.builtin.racing.geometry import survey
from playfield.games.builtin.racing.rules import Racing


def _draw_fence(fence: np.ndarray, pixels: int) -> Canvas:
    """A square picture of a whole track. As y runs downwards there, points are negated in y."""
    points = fence * (1, -1)
    low, high = points.min(axis=0), points.max(axis=0)
    side = float((high - low).max()) + 1.5
    left, top = (low + high - side) / 2
    canvas, width = Canvas((left, top), (side, side), pixels / side, "#dcfce7"), 1.5 * side / pixels
    for k in range(len(points) // 2 - 1):
        canvas.polygon(points[[k, k + 1, -k - 2, -k - 1]], "#cbd5e1")
    for start, end in pairwise(points):
        canvas.line(start, end, width, "#334155")
    canvas.line(points[0], points[-1], 2 * width, "#f97316")
    return canvas


def draw(state: Racing, copy: int) -> np.ndarray:
    canvas = _draw_fence(state.fence[copy, : 2 * state.points[copy]], 512)
    for (x, y, heading, _), colour in zip(state.cars[copy], SEAT_COLOURS, strict=False):
        corners = heading + np.array([0, 2.5, -2.5])
        canvas.polygon(
            (x, -y) + 0.35 * np.column_stack([np.sin(corners), -np.cos(corners)]), colour
        )
    return canvas.image()


def draw_sheet(tracks: Sequence[np.ndarray]) -> np.ndarray:
    """The first sixteen, four to a row."""
    tiles = [_draw_fence(survey(track)[1], 200).image() for track in tracks[:16]]
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % 4)
    return np.vstack([np.hstack(tiles[first : first + 4]) for first in range(0, len(tiles), 4)])
