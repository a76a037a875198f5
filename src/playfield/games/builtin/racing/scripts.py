"""A driver that steers for the open road, and slows as a wall nears."""

import numpy as np

from playfield.core.game import Arrays
from playfield.core.spaces import ROOT
from playfield.games.builtin.kernel import Turn
from playfield.games.builtin.racing.rules import RAYS, SIGHT, TOP_SPEED, TURN

_AHEAD = RAYS // 2
_RIGHT, _LEFT, _GAS, _BRAKE = 3, 6, 1, 2


def careful(obs: Arrays, turn: Turn) -> np.ndarray:
    walls, speed = (SIGHT * obs[ROOT][:, :RAYS]).clip(max=2.5), TOP_SPEED * obs[ROOT][:, RAYS]
    left, right = walls[:, _AHEAD - 3 : _AHEAD], walls[:, _AHEAD + 1 : _AHEAD + 4]
    lean = right.sum(axis=1) - left.sum(axis=1)
    steer = np.select([lean > 0.1, lean < -0.1], [_RIGHT, _LEFT])
    safe = np.array(TURN)[turn.seat] * walls[:, _AHEAD] ** 2
    return np.asarray(steer + np.select([speed < safe, speed > 1.3 * safe], [_GAS, _BRAKE]))
