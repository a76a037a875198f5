"""An action is 24 * fire + 8 * speed + direction, and holds for five frames."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from playfield.core.jit import jit
from playfield.core.settings import setting
from playfield.games.builtin.kernel import uniform

PLAYERS, STEPS = 6, 440
EDGE, RADIUS, HEALTH = 50.0, 2.0, 25.0
UNARMED, REVOLVER, SHOTGUN, RIFLE = range(4)
# Least and most damage, range, cooldown in frames, and the distance at which it is picked up.
WEAPONS = np.array(
    [(2, 8, 3, 15, 0), (8, 14, 20, 12, 3), (25, 40, 10, 24, 3.5), (10, 17, 30, 5, 3.5)]
)
WAYS = np.array([(np.cos(k * np.pi / 4), np.sin(k * np.pi / 4)) for k in range(8)])
_FRAMES, _GUNS, _SWAP_WAIT = 5, 7, 300
_BULLETS, _BULLET_RADIUS, _BULLET_SPEED, _MUZZLE = 3, 0.5, 4.0, 1.5
_PRIZE = 20.0


@dataclass(frozen=True)
class Options:
    rifles: float = setting(0.0, "The chance that a gun is a rifle.", 0, 1)


class Royale(NamedTuple):
    place: np.ndarray  # [N, 6, 2]
    health: np.ndarray  # [N, 6]
    weapon: np.ndarray  # [N, 6]
    cooldown: np.ndarray  # [N, 6], in frames
    swap_wait: np.ndarray  # [N, 6], in frames
    kills: np.ndarray  # [N, 6]
    total: np.ndarray  # [N, 6], of its rewards
    guns: np.ndarray  # [N, 7, 3]: x, y and kind, where UNARMED marks an empty slot
    bullets: np.ndarray  # [N, 6, 3, 5]: x, y, direction, the range left and weapon
    any_hit: np.ndarray  # [N]
    clock: np.ndarray  # [N]
    rifles: np.ndarray  # [N]
    to_act: np.ndarray  # [N, 6], the living
    rng: np.ndarray


def allocate(copies: int, rifles: float) -> Royale:
    each = (copies, PLAYERS)
    return Royale(
        place=np.zeros((*each, 2)),
        health=np.zeros(each),
        weapon=np.zeros(each, np.int64),
        cooldown=np.zeros(each, np.int64),
        swap_wait=np.zeros(each, np.int64),
        kills=np.zeros(each),
        total=np.zeros(each),
        guns=np.zeros((copies, _GUNS, 3)),
        bullets=np.zeros((*each, _BULLETS, 5)),
        any_hit=np.zeros(copies, bool),
        clock=np.zeros(copies, np.int64),
        rifles=np.full(copies, rifles),
        to_act=np.zeros(each, bool),
        rng=np.zeros(copies, np.uint64),
    )


@jit
def reset(state: Royale, which: np.ndarray) -> None:
    for i in np.flatnonzero(which):
        for player in range(PLAYERS):
            angle = 2 * np.pi * player / PLAYERS
            state.place[i, player] = 45 * np.cos(angle), 45 * np.sin(angle)
        for gun in range(_GUNS):
            angle = 2 * np.pi * gun / _GUNS + uniform(state.rng, i, -0.5, 0.5)
            radius = uniform(state.rng, i, 20.0, 35.0)
            kind = REVOLVER if uniform(state.rng, i, 0.0, 1.0) < 0.8 else SHOTGUN
            kind = RIFLE if uniform(state.rng, i, 0.0, 1.0) < state.rifles[i] else kind
            state.guns[i, gun] = radius * np.cos(angle), radius * np.sin(angle), float(kind)
        state.health[i], state.weapon[i], state.cooldown[i], state.swap_wait[i] = HEALTH, 0, 0, 0
        state.kills[i], state.total[i], state.bullets[i] = 0, 0, 0
        state.any_hit[i], state.clock[i], state.to_act[i] = False, 0, True


@jit(inline="always")
def _move(state: Royale, i: int, action: np.ndarray) -> None:
    for player in range(PLAYERS):
        if state.to_act[i, player]:
            speed, way = action[i, player] % 24 // 8 / 2, action[i, player] % 8
            for axis in range(2):
                moved = state.place[i, player, axis] + speed * WAYS[way, axis]
                state.place[i, player, axis] = min(max(moved, -EDGE), EDGE)
            state.cooldown[i, player] = max(0, state.cooldown[i, player] - 1)
            state.swap_wait[i, player] = max(0, state.swap_wait[i, player] - 1)


@jit(inline="always")
def _pick_up(state: Royale, i: int) -> None:
    for gun in range(_GUNS):
        kind = int(state.guns[i, gun, 2])
        taker, least, ties = -1, WEAPONS[kind, 4] ** 2, 0
        for player in range(PLAYERS if kind else 0):
            dx = state.place[i, player, 0] - state.guns[i, gun, 0]
            dy = state.place[i, player, 1] - state.guns[i, gun, 1]
            square = dx * dx + dy * dy
            if square <= least and state.to_act[i, player] and not state.swap_wait[i, player]:
                ties = ties + 1 if square == least else 1
                least = square
                if uniform(state.rng, i, 0.0, float(ties)) < 1:
                    taker = player
        if taker >= 0:
            state.guns[i, gun, 2], state.weapon[i, taker] = state.weapon[i, taker], kind
            state.swap_wait[i, taker] = _SWAP_WAIT


@jit
def _fire(state: Royale, i: int, player: int, way: int) -> None:
    weapon, bullets = state.weapon[i, player], state.bullets[i, player]
    x, y = state.place[i, player] + _MUZZLE * WAYS[way]
    bullets[bullets[:, 3].argmin()] = x, y, float(way), WEAPONS[weapon, 2], float(weapon)
    state.cooldown[i, player] = WEAPONS[weapon, 3]


@jit
def _fly(bullet: np.ndarray, places: np.ndarray, living: np.ndarray, owner: int) -> int:
    """Returns whom it hits, or -1. Its whole path counts, so it cannot jump over anyone."""
    dx, dy = WAYS[int(bullet[2]), 0], WAYS[int(bullet[2]), 1]
    path, victim = min(_BULLET_SPEED, bullet[3]), -1
    for player in range(PLAYERS):
        x, y = places[player, 0] - bullet[0], places[player, 1] - bullet[1]
        along, overlap = x * dx + y * dy, (RADIUS + _BULLET_RADIUS) ** 2 - (x * dy - y * dx) ** 2
        if living[player] and player != owner and overlap >= 0:
            enters, leaves = along - np.sqrt(overlap), along + np.sqrt(overlap)
            if leaves >= 0 and enters <= path:
                path, victim = enters, player
    bullet[0], bullet[1], bullet[3] = bullet[0] + path * dx, bullet[1] + path * dy, bullet[3] - path
    if victim >= 0 or max(abs(bullet[0]), abs(bullet[1])) > EDGE:
        bullet[3] = 0
    return victim


@jit
def _remove(state: Royale, i: int, player: int) -> None:
    state.to_act[i, player], state.health[i, player] = False, 0
    if state.weapon[i, player]:
        x, y = state.place[i, player]
        state.guns[i, state.guns[i, :, 2].argmin()] = x, y, float(state.weapon[i, player])
        state.weapon[i, player] = UNARMED


@jit(inline="always")
def _shoot(
    state: Royale, i: int, action: np.ndarray, reward: np.ndarray, last_hit: np.ndarray
) -> None:
    """Every bullet lands before anyone dies."""
    for player in range(PLAYERS):
        if state.to_act[i, player] and action[i, player] >= 24 and not state.cooldown[i, player]:
            _fire(state, i, player, action[i, player] % 8)
        for k in range(_BULLETS):
            if state.bullets[i, player, k, 3] > 0:
                victim = _fly(state.bullets[i, player, k], state.place[i], state.to_act[i], player)
                if victim >= 0:
                    least, most = WEAPONS[int(state.bullets[i, player, k, 4]), :2]
                    state.health[i, victim] -= np.floor(uniform(state.rng, i, least, most + 1))
                    reward[i, player] += 0.1
                    last_hit[victim], state.any_hit[i] = player, True
    for player in range(PLAYERS):
        if state.to_act[i, player] and state.health[i, player] <= 0:
            _remove(state, i, player)
            reward[i, player] -= _PRIZE
            reward[i, last_hit[player]] += 1
            state.kills[i, last_hit[player]] += 1


@jit
def _prizes_at_the_limit(totals: np.ndarray, living: np.ndarray, any_hit: bool) -> np.ndarray:
    if not any_hit:
        return np.where(living, -_PRIZE, 0.0)
    leaders = living & (totals >= totals[living].max() - 1e-9)
    return np.where(leaders, _PRIZE / leaders.sum(), 0.0)


@jit
def step(
    state: Royale,
    action: np.ndarray,
    active: np.ndarray,
    reward: np.ndarray,
    terminated: np.ndarray,
) -> None:
    last_hit = np.zeros(PLAYERS, np.int64)
    for i in np.flatnonzero(active):
        living = state.to_act[i]
        state.clock[i] += 1
        for _ in range(_FRAMES):
            _move(state, i, action)
            _pick_up(state, i)
            _shoot(state, i, action, reward, last_hit)
            if living.sum() <= 1:
                reward[i] += _PRIZE * living
                living[:] = False
                break
        if state.clock[i] == STEPS and living.any():
            reward[i] += _prizes_at_the_limit(state.total[i] + reward[i], living, state.any_hit[i])
        for player in range(PLAYERS):
            state.total[i, player] += reward[i, player]
            terminated[i, player] = not living[player]
