"""Pick up dirt, keep off the walls, and recharge in time. The robot cannot stop."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from playfield.core.jit import jit
from playfield.core.settings import setting
from playfield.games.builtin.cleaner import room
from playfield.games.builtin.cleaner.room import ROBOT_RADIUS, WALL, clearance, distance
from playfield.games.builtin.kernel import uniform

DIRT_RADIUS = 0.3
_DIRT = 20
_TURN, _SPEED = 0.25, 0.1
_DRAIN, _LOW_BATTERY, _CHARGE_RATE = 0.001, 0.1, 0.1
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Options:
    layout: Literal["fixed", "random"] = setting("fixed", "random redraws the room for each game.")


class Cleaner(NamedTuple):
    pose: np.ndarray  # [N, 3]: x, y and heading
    battery: np.ndarray  # [N]
    dirt: np.ndarray  # [N, 20, 2]
    obstacles: np.ndarray  # [N, 5, 4]
    chargers: np.ndarray  # [N, 2, 4]
    redrawn: np.ndarray  # bool [N]
    rng: np.ndarray


def allocate(copies: int, layout: str) -> Cleaner:
    obstacles = np.zeros((copies, room.MOST_OBSTACLES, 4))
    obstacles[:, : len(room.FIXED_OBSTACLES)] = room.FIXED_OBSTACLES
    return Cleaner(
        pose=np.zeros((copies, 3)),
        battery=np.zeros(copies),
        dirt=np.zeros((copies, _DIRT, 2)),
        obstacles=obstacles,
        chargers=np.tile(room.FIXED_CHARGERS, (copies, 1, 1)),
        redrawn=np.full(copies, layout == "random"),
        rng=np.zeros(copies, np.uint64),
    )


@jit
def reset(state: Cleaner, which: np.ndarray) -> None:
    for i in np.flatnonzero(which):
        obstacles, chargers = state.obstacles[i], state.chargers[i]
        while True:
            if state.redrawn[i]:
                room.scatter(obstacles, 4, state.rng, i)
                room.scatter(chargers, 2, state.rng, i)
            x, y = _anywhere(state, i)
            is_free = clearance(obstacles, x, y) > ROBOT_RADIUS
            if is_free and (not state.redrawn[i] or room.can_reach(chargers, obstacles, x, y)):
                break
        state.pose[i] = x, y, 0.0
        state.battery[i] = 1.0
        for dirt in state.dirt[i]:
            _drop(dirt, state, i)


@jit
def _anywhere(state: Cleaner, i: int) -> tuple[float, float]:
    return uniform(state.rng, i, -7.0, 7.0), uniform(state.rng, i, -7.0, 7.0)


@jit
def _touches(dirt: np.ndarray, pose: np.ndarray) -> bool:
    return bool(
        (dirt[0] - pose[0]) ** 2 + (dirt[1] - pose[1]) ** 2 <= (ROBOT_RADIUS + DIRT_RADIUS) ** 2
    )


@jit
def _drop(dirt: np.ndarray, state: Cleaner, i: int) -> None:
    """Clear of the obstacles, and of the robot too unless the room is too full for that."""
    tries = 0
    while True:
        dirt[:] = _anywhere(state, i)
        tries += 1
        is_free = clearance(state.obstacles[i], dirt[0], dirt[1]) > DIRT_RADIUS
        if is_free and (tries > 10_000 or not _touches(dirt, state.pose[i])):
            return


@jit
def _drive(pose: np.ndarray, obstacles: np.ndarray) -> bool:
    """Returns whether the robot touches a wall or an obstacle."""
    x, y = pose[0] + _SPEED * np.cos(pose[2]), pose[1] + _SPEED * np.sin(pose[2])
    for box in obstacles:
        dx, dy = room.offset(box, x, y)
        gap = np.hypot(dx, dy)
        if box[2] > 0 and 0 < gap < ROBOT_RADIUS:
            x, y = x + dx * (ROBOT_RADIUS / gap - 1), y + dy * (ROBOT_RADIUS / gap - 1)
    limit = WALL - ROBOT_RADIUS
    x, y = min(max(x, -limit), limit), min(max(y, -limit), limit)
    free = clearance(obstacles, x, y) - ROBOT_RADIUS
    if free > -_ROUNDING:  # otherwise it is wedged in a gap that is too narrow
        pose[0], pose[1] = x, y
    return bool(free < _ROUNDING)


@jit
def step(
    state: Cleaner,
    action: np.ndarray,
    active: np.ndarray,
    reward: np.ndarray,
    terminated: np.ndarray,
) -> None:
    """The actions turn right, not at all, and left."""
    for i in np.flatnonzero(active):
        pose = state.pose[i]
        pose[2] += _TURN * (action[i] - 1)
        reward[i, 0] -= _drive(pose, state.obstacles[i])
        for dirt in state.dirt[i]:
            if _touches(dirt, pose):
                reward[i, 1] += 1
                _drop(dirt, state, i)
        charging = distance(state.chargers[i], pose[0], pose[1]) <= ROBOT_RADIUS
        gain = charging * _CHARGE_RATE * (1 - state.battery[i])
        state.battery[i] = max(0.0, state.battery[i] + gain - _DRAIN)
        reward[i, 2] = -1 if state.battery[i] <= _LOW_BATTERY + _ROUNDING else gain
        terminated[i] = state.battery[i] <= _ROUNDING
