import numpy as np

from playfield.games.builtin.canvas import Canvas
from playfield.games.builtin.cleaner.room import ROBOT_RADIUS, WALL
from playfield.games.builtin.cleaner.rules import DIRT_RADIUS, Cleaner

_WALLS = "#334155"


def draw(state: Cleaner, copy: int) -> np.ndarray:
    """From above, with y upwards, and the battery as a bar in the top wall."""
    canvas = Canvas((-8, -8), (16, 16), 24, _WALLS)
    canvas.box((0, 0), (WALL, WALL), "#f8fafc")
    for boxes, colour in ((state.chargers, "#86efac"), (state.obstacles, _WALLS)):
        for x, y, half_width, half_height in boxes[copy]:
            if half_width:
                canvas.box((x, -y), (half_width, half_height), colour)
    for x, y in state.dirt[copy]:
        canvas.disc((x, -y), DIRT_RADIUS, "#b45309")
    x, y, heading = state.pose[copy]
    canvas.disc((x, -y), ROBOT_RADIUS, "#2563eb")
    nose = x + ROBOT_RADIUS * np.cos(heading), -y - ROBOT_RADIUS * np.sin(heading)
    canvas.line((x, -y), nose, 0.12, "white")
    battery = state.battery[copy]
    colour = "#22c55e" if battery > 0.1 else "#ef4444"
    canvas.line((-WALL, -7.75), (WALL * (2 * battery - 1), -7.75), 0.25, colour)
    return canvas.image()
