"""The game of catch.py as a built-in game. docs/own-games.md says how to add it."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from playfield.core.jit import jit
from playfield.games.builtin.canvas import Canvas
from playfield.games.builtin.kernel import Kernel, Observation, uniform

WIDTH, HEIGHT = 7, 8


class Catch(NamedTuple):
    column: np.ndarray  # int64 [N]
    row: np.ndarray  # int64 [N]
    paddle: np.ndarray  # int64 [N]
    rng: np.ndarray  # uint64 [N]


def allocate(copies: int) -> Catch:
    return Catch(*np.zeros((3, copies), np.int64), np.zeros(copies, np.uint64))


@jit
def reset(state: Catch, which: np.ndarray) -> None:
    for i in np.flatnonzero(which):
        state.column[i] = int(uniform(state.rng, i, 0.0, WIDTH))
        state.row[i], state.paddle[i] = 0, WIDTH // 2


@jit
def step(
    state: Catch, action: np.ndarray, active: np.ndarray, reward: np.ndarray, terminated: np.ndarray
) -> None:
    """Action 0 is left, 1 stays and 2 is right."""
    for i in np.flatnonzero(active):
        state.paddle[i] = min(max(state.paddle[i] + action[i] - 1, 0), WIDTH - 1)
        state.row[i] += 1
        terminated[i] = state.row[i] == HEIGHT - 1
        reward[i] = terminated[i] and state.paddle[i] == state.column[i]


def observe(state: Catch, which: np.ndarray, obs: np.ndarray) -> None:
    obs[:] = np.column_stack([state.column, state.row, state.paddle])


def draw(state: Catch, copy: int) -> np.ndarray:
    canvas = Canvas((-0.5, -0.5), (WIDTH, HEIGHT), 32, "#181818")
    paddle = state.paddle[copy]
    canvas.line((paddle - 0.5, HEIGHT - 0.6), (paddle + 0.5, HEIGHT - 0.6), 0.2, "#5aa0ff")
    canvas.disc((state.column[copy], state.row[copy]), 0.3, "#ffc83c")
    return canvas.image()


KERNEL = Kernel(
    allocate=allocate,
    reset=reset,
    step=step,
    observations={"state": Observation(spaces.MultiDiscrete([WIDTH, HEIGHT, WIDTH]), observe)},
    draw=draw,
    actions=3,
    max_steps=HEIGHT,
    steps_per_second=8,
)
