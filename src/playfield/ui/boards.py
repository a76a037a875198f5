"""Finding the board of a game that has one action for each cell, or for each column."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from gymnasium import spaces

from playfield.core.game import Game, GameSpec

_MOST_TRIED_MOVES = 8


@dataclass(frozen=True)
class Board:
    """How a game's picture divides. Any action beyond its cells, such as a pass, is typed."""

    rows: int
    columns: int
    by_column: bool = False
    """Its actions are numbered down the columns."""

    def action_at(self, x: float, y: float) -> int:
        """`x` and `y` are shares of the picture's width and height."""
        row, column = int(y * self.rows), int(x * self.columns)
        return column * self.rows + row if self.by_column else row * self.columns + column

    def cell_of(self, action: int) -> tuple[int, int]:
        """Its row and column."""
        return divmod(action, self.rows)[::-1] if self.by_column else divmod(action, self.columns)

    @property
    def size(self) -> int:
        return self.rows * self.columns


def board_of(spec: GameSpec) -> Board | None:
    if spec.board:
        return Board(*spec.board)
    if not isinstance(spec.action_space, spaces.Discrete) or spec.action_names:
        return None
    count, side = spec.actions.choices, math.isqrt(spec.actions.choices)
    grids = [
        pair for part in spec.parts.values() for pair in pairwise(part.shape or ()) if min(pair) > 2
    ]
    for rows, columns in grids:
        if count - rows * columns in (0, 1):
            return Board(rows, columns)
    if spec.turn_based and any(columns == count for _, columns in grids):
        return Board(1, count)
    is_square = side > 2 and side * side == count
    return Board(side, side) if is_square and (spec.turn_based or spec.masked) else None


def as_drawn(board: Board, game: Game) -> Board:
    """Tries a few moves to see which way the picture is numbered. The game is left to be reset."""
    if board.rows == 1 or game.spec.board:
        return board
    one, zero = np.ones(1, bool), np.zeros(1, np.int64)
    candidates, changes = (board, Board(board.rows, board.columns, by_column=True)), np.zeros(2)
    step, rng = game.reset(one, zero.astype(np.uint64), zero), np.random.default_rng(0)
    for _ in range(_MOST_TRIED_MOVES):
        seat, before = step.to_act[0].argmax(), game.render(0).astype(int)
        legal = np.ones(game.spec.actions.choices) if step.legal is None else step.legal[0, seat]
        move = int(rng.choice(np.flatnonzero(legal)))
        step = game.step(np.full((1, game.spec.seats, 1), move), one)
        if step.ended[0] or move >= board.size or (after := game.render(0)).shape != before.shape:
            break
        strips = np.array_split(abs(after - before), board.rows)
        for i, (row, column) in enumerate(each.cell_of(move) for each in candidates):
            changes[i] += np.array_split(strips[row], board.columns, axis=1)[column].sum()
    return candidates[changes.argmax()]
