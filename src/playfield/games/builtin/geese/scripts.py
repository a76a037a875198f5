"""Kaggle's greedy goose."""

import numpy as np

from playfield.core.game import Arrays
from playfield.games.builtin.geese.rules import CELLS, COLUMNS, GEESE, NEIGHBOURS
from playfield.games.builtin.kernel import Turn

_ROW, _COLUMN = np.divmod(np.arange(CELLS), COLUMNS)
# Like Kaggle's, it does not know that the board wraps.
_DISTANCES = (abs(_ROW[:, None] - _ROW) + abs(_COLUMN[:, None] - _COLUMN)).astype(np.int8)
_FAR = 99


def greedy(obs: Arrays, turn: Turn) -> np.ndarray:
    geese, food = obs["board"][:, :GEESE], obs["board"][:, GEESE] > 0
    heads, unsafe = geese.argmax(axis=2), np.asarray(geese.any(axis=1))
    rows, rivals = np.nonzero(geese[:, 1:].any(axis=2))
    unsafe[rows[:, None], NEIGHBOURS[heads[rows, 1 + rivals]]] = True
    options = NEIGHBOURS[heads[:, 0]]
    reverses = turn.previous[:, None] == (np.arange(4) + 2) % 4
    ruled_out = np.take_along_axis(unsafe, options, axis=1) | reverses
    distances = np.where(food[:, None], _DISTANCES[options], _FAR).min(axis=2)
    nearest = np.where(ruled_out, _FAR + 1, distances).argmin(axis=1)
    return np.asarray(np.where(ruled_out.all(axis=1), (4 * turn.uniform).astype(int), nearest))
