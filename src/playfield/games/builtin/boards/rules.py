"""Get a line of your own pieces. Seat 0 starts and its pieces are 1; those of seat 1 are -1."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from playfield.core.jit import jit
from playfield.core.settings import setting
from playfield.games.builtin.kernel import pick, uniform


class Shape(NamedTuple):
    rows: int
    columns: int
    line: int
    moves: int
    """With fewer moves than cells, a move is a column, and the piece falls."""


NOUGHTS, FOURS = Shape(3, 3, 3, 9), Shape(6, 7, 4, 7)


@dataclass(frozen=True)
class Options:
    opening: int = setting(0, "Each game starts with this many random moves.", 0, 4)


class Boards(NamedTuple):
    cells: np.ndarray  # int8 [N, rows * columns], from the top left
    to_act: np.ndarray
    legal: np.ndarray
    opening: np.ndarray
    rng: np.ndarray


def allocate(shape: Shape, copies: int, opening: int) -> Boards:
    return Boards(
        cells=np.zeros((copies, shape.rows * shape.columns), np.int8),
        to_act=np.zeros((copies, 2), bool),
        legal=np.zeros((copies, 2, shape.moves), bool),
        opening=np.full(copies, opening),
        rng=np.zeros(copies, np.uint64),
    )


@jit
def landing(shape: Shape, cells: np.ndarray, move: int) -> int:
    """The cell that a move fills, or -1 if it is illegal."""
    for cell in range(len(cells) - shape.moves + move, -1, -shape.moves):
        if not cells[cell]:
            return cell
    return -1


@jit
def completes_a_line(shape: Shape, cells: np.ndarray, cell: int) -> bool:
    for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
        count = 1
        for way in (1, -1):
            row, column = cell // shape.columns + way * down, cell % shape.columns + way * across
            while 0 <= row < shape.rows and 0 <= column < shape.columns:
                if cells[row * shape.columns + column] != cells[cell]:
                    break
                count, row, column = count + 1, row + way * down, column + way * across
        if count >= shape.line:
            return True
    return False


@jit
def _give_turn(shape: Shape, state: Boards, i: int, seat: int) -> None:
    """Seat -1 is nobody."""
    state.to_act[i], state.legal[i] = False, False
    if seat >= 0:
        state.to_act[i, seat] = True
        for move in range(shape.moves):
            state.legal[i, seat, move] = not state.cells[i, move]


@jit
def _play(shape: Shape, state: Boards, i: int, seat: int, move: int) -> bool:
    """Returns whether the move wins."""
    cells = state.cells[i]
    cell = landing(shape, cells, move)
    cells[cell] = 1 - 2 * seat
    won = completes_a_line(shape, cells, cell)
    _give_turn(shape, state, i, -1 if won or cells.all() else 1 - seat)
    return bool(won)


@jit
def reset(shape: Shape, state: Boards, which: np.ndarray) -> None:
    for i in np.flatnonzero(which):
        state.cells[i] = 0
        _give_turn(shape, state, i, 0)
        for turn in range(state.opening[i]):
            move = pick(state.legal[i, turn % 2], uniform(state.rng, i, 0.0, 1.0))
            _play(shape, state, i, turn % 2, move)


@jit
def step(
    shape: Shape,
    state: Boards,
    action: np.ndarray,
    active: np.ndarray,
    reward: np.ndarray,
    terminated: np.ndarray,
) -> None:
    for i in np.flatnonzero(active):
        seat = 1 if state.to_act[i, 1] else 0
        if state.to_act[i, seat] and _play(shape, state, i, seat, action[i, seat]):
            reward[i, seat], reward[i, 1 - seat] = 1, -1
        terminated[i] = not state.to_act[i].any()


@jit
def observe_marks(state: Boards, which: np.ndarray, obs: np.ndarray) -> None:
    """For each cell, whether it is empty, X or O."""
    for i in np.flatnonzero(which):
        for cell, piece in enumerate(state.cells[i]):
            for mark, shown in enumerate((0, 1, -1)):
                obs[i, 0, 3 * cell + mark] = obs[i, 1, 3 * cell + mark] = piece == shown


@jit
def observe_sides(state: Boards, which: np.ndarray, obs: np.ndarray) -> None:
    """A plane of the seat's own pieces, then one of its rival's."""
    cells, planes = state.cells, obs.reshape(len(obs), 4, -1)
    for i in np.flatnonzero(which):
        for cell in range(cells.shape[1]):
            planes[i, 0, cell] = planes[i, 3, cell] = cells[i, cell] > 0
            planes[i, 1, cell] = planes[i, 2, cell] = cells[i, cell] < 0


def position_of(shape: Shape, obs: np.ndarray) -> Boards:
    """The inverse of either, for the seat that is to move."""
    state = allocate(shape, len(obs), 0)
    if obs.ndim == 2:
        state.cells[:] = obs[:, 1::3] - obs[:, 2::3]
    else:
        state.cells[:] = (obs[:, 0] - obs[:, 1]).reshape(len(obs), -1)
    for i, pieces in enumerate(np.count_nonzero(state.cells, axis=1).tolist()):
        if obs.ndim > 2 and pieces % 2:
            state.cells[i] *= -1
        _give_turn(shape, state, i, pieces % 2)
    return state
