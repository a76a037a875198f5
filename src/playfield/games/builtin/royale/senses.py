"""What a player sees."""

import numpy as np

from playfield.core.jit import jit
from playfield.games.builtin.royale.rules import EDGE, HEALTH, PLAYERS, WEAPONS, Royale

WEAPON, COOLDOWN, GUN, RIVAL, SIZE = 19, 23, 24, 27, 30
_SIGHT, _NEAR = 30.0, 20.0


@jit(inline="always")
def _point(seen: np.ndarray, at: int, dx: float, dy: float, distance: float) -> None:
    seen[at], seen[at + 1] = dx / (distance + 1e-9), dy / (distance + 1e-9)
    seen[at + 2] = 10 / (10 + distance)


@jit
def observe(state: Royale, which: np.ndarray, obs: np.ndarray, key: np.ndarray) -> None:
    """Its own x, y, health and kills; the x, y and health of each rival in sight; its weapon and
    cooldown; then the direction and nearness of the nearest free gun, and of the nearest rival."""
    for i in np.flatnonzero(which):
        for player in range(PLAYERS):
            seen, x, y = obs[i, player], state.place[i, player, 0], state.place[i, player, 1]
            seen[:] = 0
            seen[0], seen[1] = x / 100, y / 100
            seen[2], seen[3] = state.health[i, player] / HEALTH, state.kills[i, player]
            seen[WEAPON + state.weapon[i, player]] = 1
            seen[COOLDOWN] = state.cooldown[i, player] / WEAPONS[2, 3]
            to_rival = to_gun = np.inf
            for k in range(PLAYERS - 1):
                rival = k + (k >= player)
                dx, dy = state.place[i, rival, 0] - x, state.place[i, rival, 1] - y
                distance = np.sqrt(dx * dx + dy * dy)
                if state.health[i, rival] > 0 and distance <= _SIGHT:
                    seen[4 + 3 * k], seen[5 + 3 * k] = (x + dx) / 100, (y + dy) / 100
                    seen[6 + 3 * k] = state.health[i, rival] / 50
                    if distance < to_rival:
                        to_rival = distance
                        _point(seen, RIVAL, dx, dy, distance)
            for gun in range(state.guns.shape[1]):
                dx, dy = state.guns[i, gun, 0] - x, state.guns[i, gun, 1] - y
                distance = np.sqrt(dx * dx + dy * dy)
                if state.guns[i, gun, 2] and distance < to_gun:
                    to_gun = distance
                    _point(seen, GUN, dx, dy, distance)
            key[i, player, 0] = 10 * min(9, int((y + EDGE) / 10)) + min(9, int((x + EDGE) / 10))
            key[i, player, 1], key[i, player, 2] = to_rival <= _NEAR, to_gun <= _NEAR
