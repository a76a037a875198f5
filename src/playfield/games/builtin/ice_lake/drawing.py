import numpy as np

from playfield.core.jit import jit
from playfield.games.builtin.canvas import Canvas
from playfield.games.builtin.ice_lake.rules import GOAL, ICE, PLAYER_RADIUS, SIDE, IceLake, inside

_BLUE, _GREEN = (110, 170, 255), (40, 180, 80)


def _lake() -> np.ndarray:
    image = np.full((SIDE, SIDE, 3), 255, np.uint8)
    rows, columns = np.mgrid[:SIDE, :SIDE] + 0.5
    for (x, y, radius), colour in ((ICE, _BLUE), (GOAL, _GREEN)):
        image[np.hypot(columns - x, rows - y) <= radius] = colour
    return image


_LAKE = _lake()


def paint(state: IceLake, which: np.ndarray, obs: np.ndarray) -> None:
    obs[which] = _LAKE
    _paint_players(state, which, obs)


@jit
def _paint_players(state: IceLake, which: np.ndarray, obs: np.ndarray) -> None:
    for i in np.flatnonzero(which):
        x, y = state.motion[i, :2]
        for row in range(int(y - PLAYER_RADIUS), min(SIDE, int(y + PLAYER_RADIUS) + 1)):
            for column in range(int(x - PLAYER_RADIUS), min(SIDE, int(x + PLAYER_RADIUS) + 1)):
                if inside(column + 0.5, row + 0.5, (x, y, PLAYER_RADIUS)):
                    obs[i, row, column] = 0


def draw(state: IceLake, copy: int) -> np.ndarray:
    canvas = Canvas((0, 0), (SIDE, SIDE), 4, "white")
    canvas.disc(ICE[:2], ICE[2], f"rgb{_BLUE}")
    canvas.disc(GOAL[:2], GOAL[2], f"rgb{_GREEN}")
    x, y = state.motion[copy, :2]
    canvas.disc((x, y), PLAYER_RADIUS, "#1d4ed8" if state.fell[copy] else "black")
    return canvas.image()
