"""What the robot senses: rays all round, or a picture of what lies ahead."""

import numpy as np

from playfield.core.jit import jit
from playfield.games.builtin.cleaner.room import ROBOT_RADIUS, WALL, clearance, distance, offset
from playfield.games.builtin.cleaner.rules import DIRT_RADIUS, Cleaner

RAYS = 16
PIXELS = 50
_PICTURE_SIDE = 5.0


@jit
def _free_run(obstacles: np.ndarray, x: float, y: float, angle: float) -> float:
    dx, dy = np.cos(angle) or 1e-12, np.sin(angle) or 1e-12
    run = min((np.sign(dx) * WALL - x) / dx, (np.sign(dy) * WALL - y) / dy)
    for box in obstacles:
        across, half_across = (box[0] - x) / dx, box[2] / abs(dx)
        up, half_up = (box[1] - y) / dy, box[3] / abs(dy)
        enters = max(across - half_across, up - half_up)
        if box[2] and 0 < enters <= min(across + half_across, up + half_up):
            run = min(run, enters)
    return float(run)


@jit
def _nearness(gap: float) -> float:
    return 1 / (1 + max(0.0, gap - ROBOT_RADIUS))


@jit
def _sector(dx: float, dy: float, heading: float) -> int:
    return int(np.round((np.arctan2(dy, dx) - heading) * RAYS / (2 * np.pi))) % RAYS


@jit
def cast(state: Cleaner, which: np.ndarray, obs: np.ndarray) -> None:
    """Anticlockwise from straight ahead: how near the wall is, then the dirt in front of that wall,
    then a charger, whose beacon passes through obstacles. Last comes the battery."""
    for i in np.flatnonzero(which):
        x, y, heading = state.pose[i]
        obs[i] = 0
        walls, dirt, chargers = obs[i, :RAYS], obs[i, RAYS : 2 * RAYS], obs[i, 2 * RAYS : 3 * RAYS]
        for ray in range(RAYS):
            angle = heading + 2 * np.pi * ray / RAYS
            walls[ray] = _nearness(_free_run(state.obstacles[i], x, y, angle))
        for speck in state.dirt[i]:
            dx, dy = speck[0] - x, speck[1] - y
            ray, near = _sector(dx, dy, heading), _nearness(np.hypot(dx, dy) - DIRT_RADIUS)
            if near > walls[ray]:
                dirt[ray] = max(dirt[ray], near)
        for box in state.chargers[i]:
            if box[2]:
                ray = _sector(box[0] - x, box[1] - y, heading)
                chargers[ray] = max(chargers[ray], _nearness(np.hypot(*offset(box, x, y))))
        obs[i, -1] = state.battery[i]


@jit
def paint(state: Cleaner, which: np.ndarray, obs: np.ndarray) -> None:
    """The robot is at the bottom centre, facing up, and darkens as its battery runs down."""
    scale = _PICTURE_SIDE / PIXELS
    for i in np.flatnonzero(which):
        x, y, heading = state.pose[i]
        cos, sin = np.cos(heading), np.sin(heading)
        near = [d for d in state.dirt[i] if np.hypot(d[0] - x, d[1] - y) < 1.2 * _PICTURE_SIDE]
        for row in range(PIXELS):
            for column in range(PIXELS):
                ahead, right = (PIXELS - row - 0.5) * scale, (column + 0.5 - PIXELS / 2) * scale
                here = x + ahead * cos + right * sin, y + ahead * sin - right * cos
                shade = 255 if distance(state.chargers[i], *here) else 128
                for speck in near:
                    square = (speck[0] - here[0]) ** 2 + (speck[1] - here[1]) ** 2
                    if (DIRT_RADIUS / 2) ** 2 <= square <= DIRT_RADIUS**2:
                        shade = 64
                if clearance(state.obstacles[i], *here) <= 0:
                    shade = 0
                if ahead**2 + right**2 <= ROBOT_RADIUS**2:
                    shade = int(230 * state.battery[i])
                obs[i, row, column] = shade
