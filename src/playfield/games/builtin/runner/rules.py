"""A step is one frame. Lengths are in pixels, y runs downwards, and a place is that of the feet."""

from typing import NamedTuple

import numpy as np

from playfield.core.jit import jit
from playfield.games.pads import GENESIS

TILE, ROWS, COLUMNS, ENEMIES, FRAMES = 16, 14, 400, 32, 18_000
AIR, ROCK, SPIKES = range(3)
START, FINISH = 40.0, (COLUMNS - 14.0) * TILE
HALF_WIDTH, HEIGHT, ENEMY_SIZE = 6.0, 22.0, 14.0
X, Y, VX, VY = range(4)

_LEFT, _RIGHT, _DOWN, _A, _B, _C = map(GENESIS.index, ("LEFT", "RIGHT", "DOWN", "A", "B", "C"))
_TOP_SPEED, _PUSH, _AIR_PUSH, _BRAKE, _FRICTION, _ROLL_FRICTION = 4.0, 0.09, 0.12, 0.3, 0.05, 0.02
_GRAVITY, _JUMP, _RELEASED_JUMP, _BOUNCE, _FASTEST_FALL = 0.25, -5.5, -3.5, -3.0, 8.0
_PATROL, _PATROL_FRAMES = 40.0, 160


class Runner(NamedTuple):
    tiles: np.ndarray  # [N, rows, columns]
    enemies: np.ndarray  # [N, 32, 2]: the left end of its beat, and y; 0 for none
    body: np.ndarray  # [N, 4]: x, y and their speeds
    grounded: np.ndarray  # [N]
    rolling: np.ndarray  # [N]
    jump_held: np.ndarray  # [N]
    progress: np.ndarray  # [N]
    clock: np.ndarray  # [N]
    rng: np.ndarray


def allocate(copies: int) -> Runner:
    return Runner(
        tiles=np.zeros((copies, ROWS, COLUMNS), np.int8),
        enemies=np.zeros((copies, ENEMIES, 2)),
        body=np.zeros((copies, 4)),
        grounded=np.zeros(copies, bool),
        rolling=np.zeros(copies, bool),
        jump_held=np.zeros(copies, bool),
        progress=np.zeros(copies),
        clock=np.zeros(copies, np.int64),
        rng=np.zeros(copies, np.uint64),
    )


def reset(state: Runner, which: np.ndarray) -> None:
    state.body[which], state.grounded[which] = (START, 0, 0, 0), True
    state.body[which, Y] = TILE * state.tiles[which, :, int(START) // TILE].argmax(axis=1)
    for array in (state.rolling, state.jump_held, state.progress, state.clock):
        array[which] = 0


@jit
def enemy_x(beat: float, clock: int) -> float:
    return beat + _PATROL * abs(2 * ((clock + beat) % _PATROL_FRAMES) / _PATROL_FRAMES - 1)


@jit
def _touches(tiles: np.ndarray, x: float, y: float, kind: int) -> bool:
    for row in range(max(0, int((y - HEIGHT) // TILE)), min(ROWS, int((y - 1e-6) // TILE) + 1)):
        for column in range(
            int((x - HALF_WIDTH) // TILE), int((x + HALF_WIDTH - 1e-6) // TILE) + 1
        ):
            if tiles[row, column] == kind:
                return True
    return False


@jit
def _run(speed: float, way: int, grounded: bool, rolling: bool) -> float:
    if way and not rolling:
        speed += way * (_AIR_PUSH if not grounded else _BRAKE if way * speed < 0 else _PUSH)
    elif grounded:
        speed -= np.sign(speed) * min(abs(speed), _ROLL_FRICTION if rolling else _FRICTION)
    return min(max(speed, -_TOP_SPEED), _TOP_SPEED)


@jit
def _move(tiles: np.ndarray, body: np.ndarray) -> bool:
    """Along x, then along y, stopping against rock. Returns whether it landed."""
    body[X] = max(body[X] + body[VX], HALF_WIDTH)
    if _touches(tiles, body[X], body[Y], ROCK):
        side = np.sign(body[VX]) * HALF_WIDTH
        body[X], body[VX] = round((body[X] + side) / TILE) * TILE - side, 0
    body[Y] += body[VY]
    if not _touches(tiles, body[X], body[Y], ROCK):
        return False
    landed = body[VY] > 0
    body[Y] = body[Y] // TILE * TILE if landed else ((body[Y] - HEIGHT) // TILE + 1) * TILE + HEIGHT
    body[VY] = 0
    return bool(landed)


@jit
def _meet_enemies(state: Runner, i: int, falling: bool) -> bool:
    """Rolling into one, or landing on it, removes it. Returns whether one got the player."""
    body = state.body[i]
    for enemy in state.enemies[i]:
        near = abs(enemy_x(enemy[X], state.clock[i]) - body[X]) < HALF_WIDTH + ENEMY_SIZE / 2
        if enemy[X] and near and -ENEMY_SIZE < body[Y] - enemy[Y] < HEIGHT:
            if not (falling or state.rolling[i]):
                return True
            enemy[:] = 0
            if falling:
                body[VY], state.grounded[i] = _BOUNCE, False
    return False


@jit
def step(
    state: Runner, pad: np.ndarray, active: np.ndarray, reward: np.ndarray, terminated: np.ndarray
) -> None:
    for i in np.flatnonzero(active):
        body, tiles, grounded = state.body[i], state.tiles[i], state.grounded[i]
        state.clock[i] += 1
        jump = pad[i, _A] + pad[i, _B] + pad[i, _C] > 0
        state.rolling[i] = grounded and pad[i, _DOWN] > 0 and abs(body[VX]) >= 1
        body[VX] = _run(body[VX], pad[i, _RIGHT] - pad[i, _LEFT], grounded, state.rolling[i])
        if jump and grounded and not state.jump_held[i]:
            body[VY] = _JUMP
        body[VY] = min(max(body[VY], _JUMP if jump else _RELEASED_JUMP) + _GRAVITY, _FASTEST_FALL)
        falling, state.jump_held[i] = body[VY] > 0 and not grounded, jump
        state.grounded[i] = _move(tiles, body)
        dead = _meet_enemies(state, i, falling) or _touches(tiles, body[X], body[Y], SPIKES)
        progress = min(max((body[X] - START) / (FINISH - START), 0.0), 1.0)
        reward[i], state.progress[i] = 9000 * (progress - state.progress[i]), progress
        if progress == 1:
            reward[i] += 1000 * max(0.0, 1 - state.clock[i] / FRAMES)
        terminated[i] = dead or progress == 1 or body[Y] - HEIGHT > ROWS * TILE
