from itertools import pairwise

import numpy as np

from playfield.games.builtin.canvas import SEAT_COLOURS, Canvas
from playfield.games.builtin.geese.rules import CELLS, COLUMNS, ROWS, Geese


def _centre(cell: int) -> tuple[float, float]:
    return int(cell) % COLUMNS, int(cell) // COLUMNS


def draw(state: Geese, copy: int) -> np.ndarray:
    canvas = Canvas((-0.5, -0.5), (COLUMNS, ROWS), 48, "#0f172a")
    for cell in range(CELLS):
        canvas.box(_centre(cell), (0.48, 0.48), "#1e293b")
        if state.food[copy, cell]:
            canvas.disc(_centre(cell), 0.2, "#f8fafc")
    for body, length, colour in zip(
        state.body[copy], state.length[copy], SEAT_COLOURS, strict=False
    ):
        parts = [_centre(cell) for cell in body[:length]]
        for here, there in pairwise(parts):
            for (x, y), (to_x, to_y) in ((here, there), (there, here)):
                # Half of each joint, so that one across the edge wraps.
                dx, dy = (to_x - x + 1) % COLUMNS - 1, (to_y - y + 1) % ROWS - 1
                canvas.line((x, y), (x + dx / 2, y + dy / 2), 0.56, colour)
                canvas.disc((x, y), 0.28, colour)
        if parts:
            canvas.disc(parts[0], 0.42, colour)
            canvas.disc(parts[0], 0.13, "#0f172a")
    return canvas.image()
