"""From a track, which is up to 128 pairs of curvature and width, to its lines.

The fence is one line: down the left wall from the finish, across the start, and up the right
wall. The finish line joins its two ends.
"""

import numpy as np

from playfield.core.jit import jit

SEGMENTS = 128
_SPACING = 0.2
_BEND = np.radians(8)


@jit
def survey(track: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centre points [n + 2, 2] and the fence [2n + 4, 2] of a track [n, 2]."""
    points = len(track) + 2
    centre, fence = np.zeros((points, 2)), np.zeros((2 * points, 2))
    heading = x = y = 0.0
    for k in range(points):
        curvature, width = (track[k - 1, 0], track[k - 1, 1]) if 0 < k < points - 1 else (0.0, 0.0)
        mean, side = heading + _BEND * curvature / 2, 0.5 + 1.5 * width
        centre[k] = x, y
        fence[points - 1 - k] = x - side * np.cos(mean), y + side * np.sin(mean)
        fence[points + k] = x + side * np.cos(mean), y - side * np.sin(mean)
        heading += _BEND * curvature
        x, y = x + _SPACING * np.sin(heading), y + _SPACING * np.cos(heading)
    return centre, fence


@jit(inline="always")
def meeting(fence: np.ndarray, a: int, b: int, x: float, y: float, dx: float, dy: float) -> float:
    """How many times (dx, dy) from (x, y), forwards or back, the line from point a to point b is
    met. Infinity if it never is."""
    ax, ay, bx, by = fence[a, 0] - x, fence[a, 1] - y, fence[b, 0] - x, fence[b, 1] - y
    side_a, side_b = dx * ay - dy * ax, dx * by - dy * bx
    if (side_a > 0) == (side_b > 0):
        return np.inf
    return float((ax * by - ay * bx) / (side_b - side_a))


@jit
def is_valid(track: np.ndarray) -> bool:
    """Whether no two of its lines cross."""
    fence = survey(track)[1]
    count = len(fence)
    for b in range(count):
        x, y = fence[b - 1, 0], fence[b - 1, 1]
        dx, dy = fence[b, 0] - x, fence[b, 1] - y
        for other in range(b + 2, count - (b == 0)):
            # Lines that lie along each other, as on a straight, are met only by rounding.
            slant = dx * (fence[other, 1] - fence[other - 1, 1])
            slant -= dy * (fence[other, 0] - fence[other - 1, 0])
            if abs(slant) > 1e-9 and 0 <= meeting(fence, other - 1, other, x, y, dx, dy) <= 1:
                return False
    return True
