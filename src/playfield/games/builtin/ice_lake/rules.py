"""Skate to the goal: over thin ice, which is short and risky, or round it. y runs downwards."""

from typing import NamedTuple

import numpy as np

from playfield.core.jit import jit
from playfield.games.builtin.kernel import uniform

SIDE = 84
PLAYER_RADIUS = 4.0
# x, y and radius
GOAL = (80.0, 80.0, 4.0)
ICE = (42.0, 71.5, 25.0)
STEPS_PER_SECOND = 30
PUSHES = 8.4 * np.array([(-1, 0), (1, 0), (0, 1), (0, -1), (0, 0)])
_START = (5.0, 79.0)
_GLIDE = 0.975
_BREAK_CHANCE = 0.02


class IceLake(NamedTuple):
    motion: np.ndarray  # float64 [N, 4]: x, y and their speeds
    fell: np.ndarray  # bool [N]
    rng: np.ndarray


def allocate(copies: int) -> IceLake:
    return IceLake(np.zeros((copies, 4)), np.zeros(copies, bool), np.zeros(copies, np.uint64))


def reset(state: IceLake, which: np.ndarray) -> None:
    state.motion[which] = (*_START, 0, 0)
    state.fell[which] = False


@jit
def inside(x: float, y: float, disc: tuple[float, float, float]) -> bool:
    return (x - disc[0]) ** 2 + (y - disc[1]) ** 2 <= disc[2] ** 2


@jit
def step(
    state: IceLake,
    action: np.ndarray,
    active: np.ndarray,
    reward: np.ndarray,
    terminated: np.ndarray,
) -> None:
    """The actions push left, right, down, up and not at all."""
    for i in np.flatnonzero(active):
        position, velocity = state.motion[i, :2], state.motion[i, 2:]
        for axis in range(2):
            velocity[axis] += PUSHES[action[i], axis]
            position[axis] += velocity[axis] / STEPS_PER_SECOND
            velocity[axis] *= _GLIDE
        arrived = inside(position[0], position[1], GOAL)
        for axis in range(2):
            if not PLAYER_RADIUS <= position[axis] <= SIDE - PLAYER_RADIUS:
                position[axis] = min(max(position[axis], PLAYER_RADIUS), SIDE - PLAYER_RADIUS)
                velocity[axis] = 0
        on_ice = not arrived and inside(position[0], position[1], ICE)
        state.fell[i] = on_ice and uniform(state.rng, i, 0.0, 1.0) < _BREAK_CHANCE
        reward[i] = -4 / 3 + 100 * arrived - 50 * state.fell[i]
        terminated[i] = arrived or state.fell[i]


def observe(state: IceLake, which: np.ndarray, obs: np.ndarray) -> None:
    obs[:] = state.motion
