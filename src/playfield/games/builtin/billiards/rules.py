"""Three balls in a box with no friction. The player steers ball 0 and must touch no other."""

from typing import NamedTuple

import numpy as np

from playfield.core.jit import jit
from playfield.games.builtin.kernel import normal, uniform

SIDE = 10.0
RADIUS = 1.0
BALLS = 3
_SUBSTEPS = 5
_SUBSTEP = 0.2
_START_SPEED = 0.5
_D = np.sqrt(0.5)
MOVES = 0.3 * np.array(
    [(0, 0), (1, 0), (0, 1), (_D, _D), (-1, 0), (0, -1), (-_D, -_D), (-_D, _D), (_D, -_D)]
)


class Billiards(NamedTuple):
    position: np.ndarray  # float64 [N, 3, 2]
    velocity: np.ndarray  # float64 [N, 3, 2]
    collisions: np.ndarray  # int64 [N], steps of this game in which ball 0 hit another
    rng: np.ndarray


def allocate(copies: int) -> Billiards:
    position, velocity = np.zeros((copies, BALLS, 2)), np.zeros((copies, BALLS, 2))
    return Billiards(position, velocity, np.zeros(copies, np.int64), np.zeros(copies, np.uint64))


@jit
def _overlap(position: np.ndarray) -> bool:
    for a in range(BALLS):
        for b in range(a):
            gap = np.hypot(position[a, 0] - position[b, 0], position[a, 1] - position[b, 1])
            if gap < 2 * RADIUS:
                return True
    return False


@jit
def reset(state: Billiards, which: np.ndarray) -> None:
    for i in np.flatnonzero(which):
        position, velocity = state.position[i], state.velocity[i]
        position[:] = 0
        while _overlap(position):
            for ball, axis in np.ndindex(BALLS, 2):
                position[ball, axis] = uniform(state.rng, i, 2.5, 7.5)
        for ball, axis in np.ndindex(BALLS, 2):
            velocity[ball, axis] = normal(state.rng, i)
        velocity *= _START_SPEED / np.sqrt((velocity**2).sum())
        state.collisions[i] = 0


@jit
def _bounce_pair(position: np.ndarray, velocity: np.ndarray, a: int, b: int) -> bool:
    """Bounce balls a < b if they are closing and would overlap after the next substep."""
    x, y = position[b, 0] - position[a, 0], position[b, 1] - position[a, 1]
    dx, dy = velocity[b, 0] - velocity[a, 0], velocity[b, 1] - velocity[a, 1]
    if x * dx + y * dy >= 0 or np.hypot(x + _SUBSTEP * dx, y + _SUBSTEP * dy) >= 2 * RADIUS:
        return False
    if a == 0:  # it stops and stands as a wall, so the other keeps its speed
        velocity[0] = 0
        push = 2 * min(x * velocity[b, 0] + y * velocity[b, 1], 0.0) / (x * x + y * y)
    else:
        push = (x * dx + y * dy) / (x * x + y * y)
        velocity[a, 0] += push * x
        velocity[a, 1] += push * y
    velocity[b, 0] -= push * x
    velocity[b, 1] -= push * y
    return True


@jit
def _bounce_off_walls(position: np.ndarray, velocity: np.ndarray) -> None:
    for ball, axis in np.ndindex(BALLS, 2):
        now = position[ball, axis]
        ahead = now + _SUBSTEP * velocity[ball, axis]
        if min(now, ahead) < RADIUS:
            position[ball, axis], velocity[ball, axis] = RADIUS, abs(velocity[ball, axis])
        elif max(now, ahead) > SIDE - RADIUS:
            position[ball, axis], velocity[ball, axis] = SIDE - RADIUS, -abs(velocity[ball, axis])


@jit
def step(
    state: Billiards,
    action: np.ndarray,
    active: np.ndarray,
    reward: np.ndarray,
    terminated: np.ndarray,
) -> None:
    """An action sets ball 0's velocity to one of `MOVES`."""
    for i in np.flatnonzero(active):
        position, velocity = state.position[i], state.velocity[i]
        velocity[0] = MOVES[action[i]]
        hit = False
        for _ in range(_SUBSTEPS):
            for ball, axis in np.ndindex(BALLS, 2):
                position[ball, axis] += _SUBSTEP * velocity[ball, axis]
            hit |= _bounce_pair(position, velocity, 0, 1)
            hit |= _bounce_pair(position, velocity, 0, 2)
            _bounce_pair(position, velocity, 1, 2)
            _bounce_off_walls(position, velocity)
        reward[i] = -1.0 if hit else 0.0
        state.collisions[i] += hit


def observe(state: Billiards, which: np.ndarray, obs: np.ndarray) -> None:
    obs[..., :2], obs[..., 2:] = state.position, state.velocity
