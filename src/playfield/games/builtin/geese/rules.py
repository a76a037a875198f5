"""Four geese on a board that wraps both ways. A cell is 11 * row + column."""

from typing import NamedTuple

import numpy as np

from playfield.core.jit import jit
from playfield.games.builtin.kernel import pick, uniform

ROWS, COLUMNS, CELLS = 7, 11, 77
GEESE, FOOD, MOVES, HUNGER_RATE = 4, 2, 199, 40
DIRECTIONS = ("NORTH", "EAST", "SOUTH", "WEST")
NEIGHBOURS = np.stack(
    [
        np.roll(np.arange(CELLS).reshape(ROWS, COLUMNS), shift, axis).ravel()
        for shift, axis in ((1, 0), (-1, 1), (-1, 0), (1, 1))
    ],
    axis=1,
)
"""[cell, direction]"""


class Geese(NamedTuple):
    body: np.ndarray  # [N, 4, cells + 1], head first
    length: np.ndarray  # [N, 4], 0 once dead
    heading: np.ndarray  # [N, 4], the previous action, or -1
    score: np.ndarray  # [N, 4]
    food: np.ndarray  # bool [N, cells]
    clock: np.ndarray  # [N], the moves made
    to_act: np.ndarray
    rng: np.ndarray


def allocate(copies: int) -> Geese:
    return Geese(
        body=np.zeros((copies, GEESE, CELLS + 1), np.int8),
        length=np.zeros((copies, GEESE), np.int64),
        heading=np.zeros((copies, GEESE), np.int64),
        score=np.zeros((copies, GEESE), np.int64),
        food=np.zeros((copies, CELLS), bool),
        clock=np.zeros(copies, np.int64),
        to_act=np.zeros((copies, GEESE), bool),
        rng=np.zeros(copies, np.uint64),
    )


@jit
def _add_food(state: Geese, i: int) -> None:
    for _ in range(FOOD - state.food[i].sum()):
        free = ~state.food[i]
        for goose in range(GEESE):
            free[state.body[i, goose, : state.length[i, goose]]] = False
        if free.any():
            state.food[i, pick(free, uniform(state.rng, i, 0.0, 1.0))] = True


@jit
def reset(state: Geese, which: np.ndarray) -> None:
    for i in np.flatnonzero(which):
        free = np.ones(CELLS, np.bool_)
        for goose in range(GEESE):
            state.body[i, goose, 0] = cell = pick(free, uniform(state.rng, i, 0.0, 1.0))
            free[cell] = False
        state.length[i], state.heading[i], state.score[i] = 1, -1, 0
        state.food[i], state.clock[i], state.to_act[i] = False, 0, True
        _add_food(state, i)


@jit
def _move(body: np.ndarray, length: int, action: int, food: np.ndarray) -> int:
    """Returns the new length. Kaggle's cap of 99 cannot be reached on 77 cells."""
    head = NEIGHBOURS[body[0], action]
    kept = length if food[head] else length - 1
    food[head] = False
    for part in range(kept - 1, -1, -1):
        if body[part] == head:
            return 0
        body[part + 1] = body[part]
    body[0] = head
    return kept + 1


@jit
def step(
    state: Geese, action: np.ndarray, active: np.ndarray, reward: np.ndarray, terminated: np.ndarray
) -> None:
    """The reward is the change in Kaggle's score."""
    occupants = np.zeros(CELLS, np.int8)
    for i in np.flatnonzero(active):
        body, length, heading = state.body[i], state.length[i], state.heading[i]
        state.clock[i] += 1
        occupants[:] = 0
        for goose in range(GEESE):
            if heading[goose] == (action[i, goose] + 2) % 4:
                length[goose] = 0
            if length[goose]:
                heading[goose] = action[i, goose]
                grown = _move(body[goose], length[goose], heading[goose], state.food[i])
                length[goose] = max(0, grown - (state.clock[i] % HUNGER_RATE == 0))
            for part in range(length[goose]):
                occupants[body[goose, part]] += 1
        living = 0
        for goose in range(GEESE):
            if occupants[body[goose, 0]] > 1:
                length[goose] = 0
            if length[goose]:
                living += 1
                score = 100 * (state.clock[i] + 1) + length[goose]
                reward[i, goose], state.score[i, goose] = score - state.score[i, goose], score
        _add_food(state, i)
        for goose in range(GEESE):
            terminated[i, goose] = living <= 1 or not length[goose]
            state.to_act[i, goose] = not terminated[i, goose]


@jit
def observe(
    state: Geese, which: np.ndarray, board: np.ndarray, clock: np.ndarray, seat: np.ndarray
) -> None:
    """A plane for the seat's own goose, one for each seat after it in turn, and one for food.
    A goose counts up from 1 at its tail to its length at its head."""
    for i in np.flatnonzero(which):
        board[i] = 0
        for viewer in range(GEESE):
            clock[i, viewer, 0], seat[i, viewer] = min(state.clock[i], MOVES), viewer
            for plane in range(GEESE):
                goose = (viewer + plane) % GEESE
                length = state.length[i, goose]
                for part in range(length):
                    board[i, viewer, plane, state.body[i, goose, part]] = length - part
            for cell in range(CELLS):
                board[i, viewer, GEESE, cell] = state.food[i, cell]
