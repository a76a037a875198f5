import numpy as np

from playfield.core.jit import jit
from playfield.games.builtin.billiards.rules import BALLS, RADIUS, SIDE, Billiards
from playfield.games.builtin.canvas import Canvas

PIXELS = 32
_COLOURS = ("#e5484d", "#46a758", "#3e8ef7")
_GLOW = 1.3 * RADIUS  # further out, a ball rounds to black


@jit
def paint(state: Billiards, which: np.ndarray, obs: np.ndarray) -> None:
    """One ball in each of red, green and blue, with brightness exp(-(d² / r²)⁴)."""
    pixel = SIDE / PIXELS
    for i in np.flatnonzero(which):
        obs[i] = 0
        for ball in range(BALLS):
            x, y = state.position[i, ball]
            for row in range(
                max(0, int((y - _GLOW) / pixel)), min(PIXELS, int((y + _GLOW) / pixel) + 1)
            ):
                for column in range(
                    max(0, int((x - _GLOW) / pixel)), min(PIXELS, int((x + _GLOW) / pixel) + 1)
                ):
                    distance = ((column + 0.5) * pixel - x) ** 2 + ((row + 0.5) * pixel - y) ** 2
                    obs[i, row, column, ball] = round(255 * np.exp(-((distance / RADIUS**2) ** 4)))


def draw(state: Billiards, copy: int) -> np.ndarray:
    canvas = Canvas((0, 0), (SIDE, SIDE), 32, "#16181d")
    for (x, y), colour in zip(state.position[copy], _COLOURS, strict=True):
        canvas.disc((x, y), RADIUS, colour)
    return canvas.image()
