"""Players that look ahead, scoring only wins and losses."""

import functools

import numpy as np

from playfield.core.game import Arrays
from playfield.core.jit import jit
from playfield.core.spaces import ROOT
from playfield.games.builtin.boards.rules import FOURS, NOUGHTS, Shape, completes_a_line, landing
from playfield.games.builtin.kernel import Turn, pick

ILLEGAL = -100


@jit
def negamax(shape: Shape, cells: np.ndarray, depth: int) -> np.ndarray:
    """Each move's score for the player whose pieces are 1. A sooner win scores higher.

    It keeps a stack of its own, as numba cannot cache a function that calls itself.
    """
    scores, best = np.full(shape.moves, ILLEGAL), np.full(depth, ILLEGAL)
    tried, filled, ply = np.zeros(depth, np.int64), np.zeros(depth, np.int64), 0
    while ply or tried[0] < shape.moves:
        if tried[ply] == shape.moves:
            score = 0 if best[ply] == ILLEGAL else -best[ply]
            ply -= 1
        else:
            filled[ply] = cell = landing(shape, cells, tried[ply])
            tried[ply] += 1
            if cell < 0:
                continue
            cells[cell] = 1 - 2 * (ply % 2)
            score = depth - ply if completes_a_line(shape, cells, cell) else 0
            if not score and ply + 1 < depth:
                ply += 1
                tried[ply], best[ply] = 0, ILLEGAL
                continue
        cells[filled[ply]] = 0
        best[ply] = max(best[ply], score)
        if not ply:
            scores[tried[0] - 1] = score
    return scores


def _one_of_the_best(scores: list[np.ndarray], turn: Turn) -> np.ndarray:
    return np.array([pick(s == s.max(), u) for s, u in zip(scores, turn.uniform, strict=True)])


def search(obs: Arrays, turn: Turn, depth: int = 4) -> np.ndarray:
    boards = (obs[ROOT][:, 0] - obs[ROOT][:, 1]).reshape(len(turn.seat), -1)
    return _one_of_the_best([negamax(FOURS, cells, depth) for cells in boards], turn)


@functools.cache
def _outcomes(board: bytes) -> np.ndarray:
    scores = negamax(NOUGHTS, np.frombuffer(board, np.int8).copy(), 9)
    return np.where(scores == ILLEGAL, ILLEGAL, np.sign(scores))


def perfect(obs: Arrays, turn: Turn) -> np.ndarray:
    boards = (obs[ROOT][:, 1::3] - obs[ROOT][:, 2::3]) * (1 - 2 * turn.seat[:, None])
    return _one_of_the_best([_outcomes(cells.astype(np.int8).tobytes()) for cells in boards], turn)
