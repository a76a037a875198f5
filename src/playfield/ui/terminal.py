"""A person playing a game that can be shown as text."""

import re
import sys
import textwrap
from string import ascii_lowercase

import numpy as np
from gymnasium import spaces

from playfield.arena.play import PlayStep
from playfield.arena.statistics import outcomes
from playfield.core.game import Arrays, Game, GameSpec
from playfield.core.policy import Decision, Sight, StopPlaying
from playfield.games.text_pictures import without_colours
from playfield.ui.boards import Board, board_of

_MOST_CELLS_BY_NUMBER = 9


def _say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)  # noqa: T201


def can_be_typed(spec: GameSpec) -> bool:
    return isinstance(spec.action_space, spaces.Discrete)


def with_coordinates(text: str, board: Board | None) -> str | None:
    """Letters above and numbers beside, if the text is just the board's cells."""
    if not board or board.size <= _MOST_CELLS_BY_NUMBER or board.columns > len(ascii_lowercase):
        return None
    lines = text.strip("\n").splitlines()
    cell = r"\S" if " " not in without_colours(text).strip() else r"\S+"
    cells = [list(re.finditer(cell, without_colours(line))) for line in lines]
    if [len(row) for row in cells] != [board.columns] * board.rows:
        return None
    letters = ""
    for letter, found in zip(ascii_lowercase, cells[0], strict=False):
        letters = letters.ljust(found.end() - 1) + letter
    return "\n".join([f"   {letters}", *(f"{row:2} {line}" for row, line in enumerate(lines, 1))])


class Terminal:
    """Moves are numbered from 1, and can be typed by name too."""

    def __init__(self, game: Game) -> None:
        self._game, self._spec, self._board = game, game.spec, board_of(game.spec)
        self._score = 0.0

    def start(self, rows: int) -> Arrays:
        return {}

    def _show(self) -> dict[int, str]:
        """Gives the names of the moves that have one."""
        text = self._game.text(0) or ""
        names = self._game.move_names(0) or dict(enumerate(self._spec.action_names))
        if not names and self._board and (labelled := with_coordinates(text, self._board)):
            text, cells = labelled, map(self._board.cell_of, range(self._board.size))
            names = {i: f"{ascii_lowercase[x]}{y + 1}" for i, (y, x) in enumerate(cells)}
        _say(f"\n{text}")
        return names

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        spec, names, seat = self._spec, self._show(), int(sight.seat[0])
        legal = [k for k in range(spec.actions.choices) if sight.legal is None or sight.legal[0, k]]
        listed = [
            f"{move + 1}:{names[move].replace(' ', '_')}" if move in names else str(move + 1)
            for move in legal
        ]
        moves = {names[move].lower().replace(" ", "_"): move for move in legal if move in names}
        moves |= {str(move + 1): move for move in legal}
        _say(textwrap.fill("Legal moves: " + "  ".join(listed), 100, break_on_hyphens=False))
        who = "" if spec.seats == 1 else f" as {'XO'[seat] if spec.board else f'player {seat + 1}'}"
        score = f"Score {self._score:g}. " * (spec.seats == 1)
        while True:
            _say(f"{score}Your move{who} (q quits): ", "")
            word = "_".join((line := sys.stdin.readline()).lower().split())
            if word in moves:
                return Decision(np.array([[moves[word]]]), memory)
            if not line or word in ("q", "quit"):
                raise StopPlaying
            _say("That is not a move. Type one from the list.")

    def announce(self, play_step: PlayStep) -> None:
        self._score, seats = float(play_step.step.extras["score"][0]), self._spec.seats
        if games := play_step.step.finished:
            self._show()
            own = np.arange(seats)[None] == play_step.first_game % seats
            result = ("A draw.", "You win.", "You lose.")[int(outcomes(games.standing, own)[0])]
            _say(result if seats > 1 else f"The game is over. You scored {self._score:g}.")
