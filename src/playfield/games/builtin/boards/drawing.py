import numpy as np

from playfield.games.builtin.boards.rules import FOURS, NOUGHTS, Boards, Shape
from playfield.games.builtin.canvas import Canvas

_PAPER = "#f8fafc"


def draw_marks(state: Boards, copy: int) -> np.ndarray:
    canvas = Canvas((-0.5, -0.5), (3, 3), 112, _PAPER)
    for place in (0.5, 1.5):
        canvas.line((place, -0.4), (place, 2.4), 0.04, "#334155")
        canvas.line((-0.4, place), (2.4, place), 0.04, "#334155")
    for cell, piece in enumerate(state.cells[copy]):
        y, x = divmod(cell, NOUGHTS.columns)
        if piece > 0:
            for lean in (0.28, -0.28):
                canvas.line((x - 0.28, y - lean), (x + 0.28, y + lean), 0.1, "#dc2626")
        elif piece < 0:
            canvas.disc((x, y), 0.33, "#2563eb")
            canvas.disc((x, y), 0.23, _PAPER)
    return canvas.image()


def draw_discs(state: Boards, copy: int) -> np.ndarray:
    canvas = Canvas((-0.5, -0.5), (FOURS.columns, FOURS.rows), 56, "#1d4ed8")
    for cell, piece in enumerate(state.cells[copy]):
        y, x = divmod(cell, FOURS.columns)
        canvas.disc((x, y), 0.41, (_PAPER, "#dc2626", "#facc15")[piece])
    return canvas.image()


def write(shape: Shape, state: Boards, copy: int) -> str:
    """The first seat is X. Tic-tac-toe shows its cells' numbers, and Connect Four its columns'."""
    marks, numbers = [".XO"[piece] for piece in state.cells[copy]], "123456789"[: shape.moves]
    if shape.moves == len(marks):
        marks = [
            number if mark == "." else mark for number, mark in zip(numbers, marks, strict=True)
        ]
    else:
        marks += numbers
    return "\n".join(" " + " ".join(row) for row in np.reshape(marks, (-1, shape.columns)))
