import numpy as np

from playfield.games.builtin.canvas import SEAT_COLOURS, Canvas
from playfield.games.builtin.royale.rules import EDGE, HEALTH, RADIUS, Royale

_GUN_COLOURS = ("", "#cbd5e1", "#fb923c", "#f0abfc")


def draw(state: Royale, copy: int) -> np.ndarray:
    canvas = Canvas((-56, -56), (112, 112), 4, "#0f172a")
    canvas.box((0, 0), (EDGE + RADIUS, EDGE + RADIUS), "#1e293b")
    for x, y, kind in state.guns[copy]:
        if kind:
            canvas.box((x, -y), (1.4, 0.6), _GUN_COLOURS[int(kind)])
    for player, colour in enumerate(SEAT_COLOURS):
        for x, y, _, range_left, _ in state.bullets[copy, player]:
            if range_left > 0:
                canvas.disc((x, -y), 0.6, colour)
        if (health := state.health[copy, player]) > 0:
            x, y = state.place[copy, player]
            canvas.disc((x, -y), RADIUS, colour)
            canvas.line((x - 3, -y - 3.4), (x - 3 + 6 * health / HEALTH, -y - 3.4), 0.8, colour)
            if weapon := state.weapon[copy, player]:
                canvas.box((x, -y), (1.4, 0.6), _GUN_COLOURS[weapon])
    return canvas.image()
