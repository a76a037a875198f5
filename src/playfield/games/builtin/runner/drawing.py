"""One view, at any size: in colour at 224 by 320, and in grey at an eighth of that."""

import numpy as np

from playfield.core.jit import jit
from playfield.games.builtin.runner import rules
from playfield.games.builtin.runner.rules import ENEMY_SIZE, ROCK, ROWS, SPIKES, TILE, Runner, X, Y

_WIDTH, _BEHIND = 320, 112
_SKY, _EARTH, _GRASS, _STEEL, _ENEMY, _PLAYER, _WHITE, _FLAG = range(8)
_COLOURS = np.array(
    [
        (23, 37, 84),
        (146, 94, 52),
        (74, 182, 88),
        (203, 213, 225),
        (248, 113, 113),
        (253, 224, 71),
        (255, 255, 255),
        (244, 114, 182),
    ],
    np.uint8,
)
_GREYS = np.array([0, 90, 90, 210, 160, 255, 255, 40], np.uint8)[:, None]


@jit
def _box(out: np.ndarray, x: float, y: float, width: float, height: float, ink: np.ndarray) -> None:
    """From its top left corner on the full-sized screen. It is never less than a pixel."""
    scale = out.shape[1] / _WIDTH
    left, top = round(x * scale), round(y * scale)
    right, bottom = left + max(1, round(width * scale)), top + max(1, round(height * scale))
    for row in range(max(0, top), min(bottom, out.shape[0])):
        for column in range(max(0, left), min(right, out.shape[1])):
            for channel in range(out.shape[2]):
                out[row, column, channel] = ink[channel]


@jit
def _paint(state: Runner, i: int, inks: np.ndarray, out: np.ndarray) -> None:
    body, tiles, detailed = state.body[i], state.tiles[i], out.shape[1] == _WIDTH
    # Whole output pixels, so that tiles meet with no gaps.
    grain = _WIDTH // out.shape[1]
    left = max(0.0, body[X] - _BEHIND) // grain * grain
    _box(out, 0, 0, _WIDTH, ROWS * TILE, inks[_SKY])
    _box(out, rules.FINISH - left, 0, 4, ROWS * TILE, inks[_FLAG])
    for column in range(int(left // TILE), min(int((left + _WIDTH) // TILE) + 1, rules.COLUMNS)):
        x = column * TILE - left
        for row in range(1, ROWS):
            if tiles[row, column] == ROCK:
                _box(out, x, row * TILE, TILE, TILE, inks[_EARTH])
                if detailed and tiles[row - 1, column] != ROCK:
                    _box(out, x, row * TILE, TILE, 4 + 2 * (column % 2), inks[_GRASS])
            elif tiles[row, column] == SPIKES and detailed:
                for k in range(8):
                    for spike in (0, 8):
                        _box(
                            out,
                            x + spike + k // 2,
                            (row + 1) * TILE - 2 * k - 2,
                            8 - k // 2 * 2,
                            2,
                            inks[_STEEL],
                        )
            elif tiles[row, column] == SPIKES:
                _box(out, x, row * TILE, TILE, TILE, inks[_STEEL])
    for enemy in state.enemies[i]:
        if enemy[X]:
            x, y = rules.enemy_x(enemy[X], state.clock[i]) - left, enemy[Y] - ENEMY_SIZE
            _box(out, x - ENEMY_SIZE / 2, y, ENEMY_SIZE, ENEMY_SIZE, inks[_ENEMY])
            for eye in range(2 * detailed):
                _box(out, x - 5 + 7 * eye, y + 3, 3, 4, inks[_WHITE])
    x, height = body[X] - left, 14.0 if state.rolling[i] else rules.HEIGHT
    _box(out, x - rules.HALF_WIDTH, body[Y] - height, 2 * rules.HALF_WIDTH, height, inks[_PLAYER])
    if detailed:
        _box(out, x - 5 + 7 * (body[rules.VX] >= 0), body[Y] - height + 4, 3, 4, inks[_SKY])


@jit
def _paint_all(state: Runner, which: np.ndarray, inks: np.ndarray, obs: np.ndarray) -> None:
    for i in np.flatnonzero(which):
        _paint(state, i, inks, obs[i])


def observe(state: Runner, which: np.ndarray, obs: np.ndarray) -> None:
    _paint_all(state, which, _COLOURS if obs.shape[3] == 3 else _GREYS, obs)


def draw(state: Runner, copy: int) -> np.ndarray:
    _paint(state, copy, _COLOURS, image := np.empty((ROWS * TILE, _WIDTH, 3), np.uint8))
    return image
