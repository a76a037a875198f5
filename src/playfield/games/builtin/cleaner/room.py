"""The room's geometry. A box is a row of x, y and its two half-sizes; one of size 0 is absent."""

import numpy as np

from playfield.core.jit import jit
from playfield.games.builtin.kernel import uniform

WALL = 7.5
ROBOT_RADIUS = 0.5
MOST_OBSTACLES, MOST_CHARGERS = 5, 2
FIXED_OBSTACLES = np.array([(3, 3, 1.5, 1.5), (-3, -3, 1.5, 1.5)])
FIXED_CHARGERS = np.array([(-5, 5, 1, 1), (5, -5, 1, 1)], float)
_GRID = 0.25


@jit
def offset(box: np.ndarray, x: float, y: float) -> tuple[float, float]:
    """From the nearest point of a box to (x, y)."""
    dx, dy = x - box[0], y - box[1]
    return dx - min(max(dx, -box[2]), box[2]), dy - min(max(dy, -box[3]), box[3])


@jit
def distance(boxes: np.ndarray, x: float, y: float) -> float:
    nearest = np.inf
    for box in boxes:
        if box[2]:
            dx, dy = offset(box, x, y)
            nearest = min(nearest, dx * dx + dy * dy)
    return float(np.sqrt(nearest))


@jit
def clearance(obstacles: np.ndarray, x: float, y: float) -> float:
    return float(min(WALL - abs(x), WALL - abs(y), distance(obstacles, x, y)))


@jit
def scatter(boxes: np.ndarray, largest: int, rng: np.ndarray, i: int) -> None:
    boxes[:] = 0
    for box in boxes[: int(uniform(rng, i, 1.0, len(boxes) + 1.0))]:
        for axis in range(2):
            box[axis] = np.floor(uniform(rng, i, -6.0, 7.0))
            box[2 + axis] = np.floor(uniform(rng, i, 1.0, largest + 1.0))


@jit
def can_reach(chargers: np.ndarray, obstacles: np.ndarray, x: float, y: float) -> bool:
    """Whether a robot at (x, y) can get to a charger, by a flood fill of a grid through there."""
    side = int(4 * WALL / _GRID) + 1
    seen, todo = np.zeros((side, side), np.bool_), [(side // 2, side // 2)]
    while todo:
        column, row = todo.pop()
        here = x + (column - side // 2) * _GRID, y + (row - side // 2) * _GRID
        if seen[column, row] or clearance(obstacles, *here) < ROBOT_RADIUS:
            continue
        if distance(chargers, *here) < ROBOT_RADIUS:
            return True
        seen[column, row] = True
        todo += [(column + 1, row), (column - 1, row), (column, row + 1), (column, row - 1)]
    return False
