"""The cart and pole of Barto, Sutton and Anderson (1983), with Gymnasium's constants."""

from typing import NamedTuple

import numpy as np

from playfield.core.jit import jit
from playfield.games.builtin.kernel import uniform

TRACK_LIMIT = 2.4
ANGLE_LIMIT = 12 * np.pi / 180
HALF_POLE = 0.5
STEP_SECONDS = 0.02
_GRAVITY = 9.8
_FORCE = 10.0
_POLE_MASS = 0.1
_TOTAL_MASS = 1.1


class CartPole(NamedTuple):
    motion: np.ndarray  # float64 [N, 4]: position, speed, angle, angular speed
    rng: np.ndarray


def allocate(copies: int) -> CartPole:
    return CartPole(np.zeros((copies, 4)), np.zeros(copies, np.uint64))


@jit
def reset(state: CartPole, which: np.ndarray) -> None:
    for i in np.flatnonzero(which):
        for k in range(4):
            state.motion[i, k] = uniform(state.rng, i, -0.05, 0.05)


@jit
def step(
    state: CartPole,
    action: np.ndarray,
    active: np.ndarray,
    reward: np.ndarray,
    terminated: np.ndarray,
) -> None:
    """Action 0 pushes left, 1 right."""
    motion = state.motion
    for i in np.flatnonzero(active):
        speed, angle, spin = motion[i, 1], motion[i, 2], motion[i, 3]
        cos, sin = np.cos(angle), np.sin(angle)
        force = _FORCE if action[i] == 1 else -_FORCE
        push = (force + _POLE_MASS * HALF_POLE * spin**2 * sin) / _TOTAL_MASS
        tipping = (_GRAVITY * sin - cos * push) / (
            HALF_POLE * (4 / 3 - _POLE_MASS * cos**2 / _TOTAL_MASS)
        )
        motion[i, 0] += STEP_SECONDS * speed
        motion[i, 1] += STEP_SECONDS * (push - _POLE_MASS * HALF_POLE * tipping * cos / _TOTAL_MASS)
        motion[i, 2] += STEP_SECONDS * spin
        motion[i, 3] += STEP_SECONDS * tipping
        reward[i] = 1.0
        terminated[i] = abs(motion[i, 0]) > TRACK_LIMIT or abs(motion[i, 2]) > ANGLE_LIMIT


def observe(state: CartPole, which: np.ndarray, obs: np.ndarray) -> None:
    obs[:] = state.motion
