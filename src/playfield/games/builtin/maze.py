"""A deceptive maze: the way to the goal begins by going away from it."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from playfield.core.jit import jit
from playfield.games.builtin.canvas import Canvas
from playfield.games.builtin.kernel import Kernel, Observation

SIDE, START, GOAL, GOAL_RADIUS, PRIZE = 10.0, (5.0, 4.5), (5.0, 8.5), 1.0, 10.0
# Left, right, bottom and top of each wall: a cup that is closed towards the goal.
WALLS = np.array([(2, 8, 6, 6.5), (2, 2.5, 2.5, 6), (7.5, 8, 2.5, 6)])
_STRIDES = 0.25 * np.array([(np.cos(k * np.pi / 4), np.sin(k * np.pi / 4)) for k in range(8)])


class Maze(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    reached: np.ndarray
    rng: np.ndarray


def allocate(copies: int) -> Maze:
    return Maze(np.zeros(copies), np.zeros(copies), np.zeros(copies), np.zeros(copies, np.uint64))


def reset(state: Maze, which: np.ndarray) -> None:
    state.x[which], state.y[which], state.reached[which] = *START, 0


@jit
def _is_free(x: float, y: float) -> bool:
    for k in range(len(WALLS)):
        if WALLS[k, 0] <= x <= WALLS[k, 1] and WALLS[k, 2] <= y <= WALLS[k, 3]:
            return False
    return 0 <= x <= SIDE and 0 <= y <= SIDE


@jit
def step(
    state: Maze, action: np.ndarray, active: np.ndarray, reward: np.ndarray, terminated: np.ndarray
) -> None:
    """It slides along walls, and is paid for each bit that it comes nearer."""
    for i in np.flatnonzero(active):
        x, y = state.x[i], state.y[i]
        before = np.hypot(x - GOAL[0], y - GOAL[1])
        x += _STRIDES[action[i], 0] * _is_free(x + _STRIDES[action[i], 0], y)
        y += _STRIDES[action[i], 1] * _is_free(x, y + _STRIDES[action[i], 1])
        after = np.hypot(x - GOAL[0], y - GOAL[1])
        terminated[i] = after <= GOAL_RADIUS
        state.x[i], state.y[i], state.reached[i] = x, y, terminated[i]
        reward[i] = before - after + PRIZE * terminated[i]


def observe(state: Maze, which: np.ndarray, obs: np.ndarray) -> None:
    obs[:, 0], obs[:, 1] = state.x, state.y


def draw(state: Maze, copy: int) -> np.ndarray:
    canvas = Canvas((0, -SIDE), (SIDE, SIDE), 32, "#f8fafc")
    for left, right, bottom, top in WALLS:
        centre = (left + right) / 2, -(bottom + top) / 2
        canvas.box(centre, ((right - left) / 2, (top - bottom) / 2), "#334155")
    canvas.disc((GOAL[0], -GOAL[1]), GOAL_RADIUS, "#86efac")
    canvas.disc((state.x[copy], -state.y[copy]), 0.2, "#2563eb")
    return canvas.image()


KERNEL = Kernel(
    allocate=allocate,
    reset=reset,
    step=step,
    observations={"state": Observation(spaces.Box(0, SIDE, (2,), np.float32), observe)},
    draw=draw,
    actions=len(_STRIDES),
    action_names="RIGHT UP+RIGHT UP UP+LEFT LEFT DOWN+LEFT DOWN DOWN+RIGHT",
    max_steps=150,
    steps_per_second=20,
    metrics=("x", "y", "reached"),
)
