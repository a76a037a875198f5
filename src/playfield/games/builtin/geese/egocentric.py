"""The board from a goose's head, facing the way that it last went. `export` copies `look` and
`OFFSETS` into its file, so `look` uses nothing else but NumPy."""

import numpy as np
from gymnasium import spaces

from playfield.core.game import Arrays
from playfield.core.jit import jit

_REACH = 5
OFFSETS = np.array(
    [
        (ahead, right)
        for ahead in range(-_REACH, _REACH + 1)
        for right in range(-_REACH, _REACH + 1)
        if 0 < abs(ahead) + abs(right) <= _REACH
    ]
)
"""How far ahead, and how far to the right."""
SIZE = 4 * len(OFFSETS) + 12


@jit
def look(board: np.ndarray, clock: int, heading: int, seen: np.ndarray) -> None:
    """For each nearby cell: how long it stays taken, whether by this goose, by a rival's head, or
    by food. Then the way to each food, the geese's lengths, and the time."""
    down, across = ((-1, 0), (0, 1), (1, 0), (0, -1))[heading]
    row, column = divmod(board[0].argmax(), 11)
    lengths = np.array([float(board[goose].max()) for goose in range(4)])
    seen[:] = 0
    for k in range(len(OFFSETS)):
        ahead, right = OFFSETS[k, 0], OFFSETS[k, 1]
        cell = 11 * ((row + ahead * down + right * across) % 7)
        cell += (column + ahead * across - right * down) % 11
        for goose in range(4):
            if board[goose, cell]:
                seen[4 * k] = min(board[goose, cell], 4) / 4 + 0.5 * (board[goose, cell] > 1)
                seen[4 * k + 1] = goose == 0
                seen[4 * k + 2] = goose > 0 and board[goose, cell] == lengths[goose]
        seen[4 * k + 3] = board[4, cell]
    rest, found = seen[4 * len(OFFSETS) :], 0
    for cell in range(77):
        if board[4, cell] and found < 4:
            south, east = (cell // 11 - row + 3) % 7 - 3, (cell % 11 - column + 5) % 11 - 5
            rest[found] = (south * down + east * across) / 4
            rest[found + 1] = (south * across - east * down) / 4
            found += 2
    if found == 4 and abs(rest[2]) + abs(rest[3]) < abs(rest[0]) + abs(rest[1]):
        rest[0], rest[1], rest[2], rest[3] = rest[2], rest[3], rest[0], rest[1]
    rest[4], rest[5] = lengths[0] / 8, lengths[0] == 1
    rest[6] = min(max((lengths[0] - lengths[1:].max()) / 4, -2.0), 2.0)
    rest[7], rest[8] = (lengths[1:] > 0).sum() / 3, lengths.sum() / 20
    rest[9], rest[10], rest[11] = clock / 100, clock % 40 / 40, heading % 2


@jit
def _look_all(
    boards: np.ndarray,
    clocks: np.ndarray,
    headings: np.ndarray,
    which: np.ndarray,
    seen: np.ndarray,
) -> None:
    for i in np.flatnonzero(which):
        look(boards[i], clocks[i, 0], headings[i], seen[i])


class EgocentricView:
    """Its actions turn left, go straight on, and turn right. A goose starts facing north."""

    observation_space = spaces.Box(-np.inf, np.inf, (SIZE,), np.float32)
    action_space = spaces.Discrete(3)

    def observe(self, obs: Arrays, which: np.ndarray, headings: np.ndarray) -> np.ndarray:
        seen = np.zeros((len(which), SIZE), np.float32)
        _look_all(np.ascontiguousarray(obs["board"]), obs["clock"].copy(), headings, which, seen)
        return seen

    def to_game_action(self, turns: np.ndarray, headings: np.ndarray) -> np.ndarray:
        return np.asarray((headings + turns - 1) % 4)

    def from_game_action(self, ways: np.ndarray, headings: np.ndarray) -> np.ndarray:
        """Only a first move can go backwards. Two left turns then catch up with it."""
        return np.asarray((ways - headings + 1) % 4 % 3)
