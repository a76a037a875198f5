"""A person playing a board game in the terminal."""

import sys

import numpy as np

from playfield.arena.play import PlayStep
from playfield.core.game import Arrays, GameSpec
from playfield.core.policy import Decision, Sight, StopPlaying
from playfield.core.spaces import ROOT


def _say(text: str, end: str = "\n") -> None:
    print(text, end=end, file=sys.stderr, flush=True)  # noqa: T201


def board_text(seen: np.ndarray, seat: int) -> str:
    """The first seat is X. Tic-tac-toe shows its cells' numbers, and Connect Four its columns'."""
    if seen.ndim == 1:
        marks = seen.reshape(9, 3).argmax(axis=1)
        cells = np.reshape([(str(i + 1), "X", "O")[mark] for i, mark in enumerate(marks)], (3, 3))
    else:
        pieces = np.array([".", "X", "O"])[seen[seat] + 2 * seen[1 - seat]]
        cells = np.vstack([pieces, list("1234567")])
    return "\n" + "\n".join(" " + " ".join(row) for row in cells)


class Terminal:
    def __init__(self, spec: GameSpec) -> None:
        self._moves = spec.actions.choices

    def start(self, rows: int) -> Arrays:
        return {}

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        assert sight.legal is not None
        legal, seat = [str(move + 1) for move in np.flatnonzero(sight.legal[0])], int(sight.seat[0])
        _say(board_text(sight.obs[ROOT][0], seat))
        while True:
            _say(f"Your move as {'XO'[seat]} (1 to {self._moves}, or q): ", "")
            line = sys.stdin.readline()
            if not line or (word := line.strip().lower()) in ("q", "quit"):
                raise StopPlaying
            if word in legal:
                return Decision(np.array([[int(word) - 1]]), memory)
            _say(f"That is not a move. Choose from {' '.join(legal)}.")

    def announce(self, play_step: PlayStep) -> None:
        if games := play_step.step.finished:
            _say(board_text(play_step.step.obs[ROOT][0, 0], 0))
            result = np.sign(games.score[0, play_step.first_game % 2, 0])
            _say(("A draw.", "You win.", "You lose.")[int(result)])
