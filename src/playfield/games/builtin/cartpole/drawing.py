import numpy as np

from playfield.games.builtin.canvas import Canvas
from playfield.games.builtin.cartpole.rules import HALF_POLE, TRACK_LIMIT, CartPole


def draw(state: CartPole, copy: int) -> np.ndarray:
    x, _, angle, _ = state.motion[copy]
    canvas = Canvas((-3, -1.7), (6, 2.4), 100, "#f5f3ee")
    canvas.line((-TRACK_LIMIT - 0.3, 0.27), (TRACK_LIMIT + 0.3, 0.27), 0.04, "#8d8a82")
    canvas.line((x - 0.3, 0.05), (x + 0.3, 0.05), 0.24, "#27476e")
    for side in (-0.18, 0.18):
        canvas.disc((x + side, 0.17), 0.08, "#16181d")
    tip = (x + 2 * HALF_POLE * np.sin(angle), -2 * HALF_POLE * np.cos(angle))
    canvas.line((x, 0), tip, 0.07, "#d9772b")
    canvas.disc((x, 0), 0.05, "#f5f3ee")
    return canvas.image()
