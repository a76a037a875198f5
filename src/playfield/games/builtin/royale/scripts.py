"""A player that fetches a gun, then runs at whoever is nearest, firing."""

import numpy as np

from playfield.core.game import Arrays
from playfield.games.builtin.kernel import Turn
from playfield.games.builtin.royale.rules import UNARMED, WAYS
from playfield.games.builtin.royale.senses import GUN, RIVAL, WEAPON

_FIRE, _RUN = 24, 16


def hunter(obs: Arrays, turn: Turn) -> np.ndarray:
    seen = obs["state"]
    fetching = (seen[:, WEAPON + UNARMED] > 0) & (seen[:, GUN + 2] > 0)
    chasing = ~fetching & (seen[:, RIVAL + 2] > 0)
    # With nobody in sight it circles the arena.
    x, y = seen[:, 0], seen[:, 1]
    pull = 10 * (0.3 - np.hypot(x, y))
    way = np.column_stack([pull * x - y, pull * y + x])
    way[fetching], way[chasing] = seen[fetching, GUN : GUN + 2], seen[chasing, RIVAL : RIVAL + 2]
    return np.asarray(_FIRE * chasing + _RUN + (way @ WAYS.T).argmax(axis=1))
