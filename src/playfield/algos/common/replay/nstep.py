"""Compiled walks along the links of a replay memory.

Slots are numbered from the start of the run, and slot s lies at s % size. `previous` and
`following` hold such numbers, or -1 where a game begins or nothing follows.
"""

import numpy as np

from playfield.algos.common.replay.sum_tree import find_leaf, set_leaf
from playfield.core.jit import jit

_FURTHEST_GOAL = 200


@jit(nogil=True)
def draw_moves(
    tree: np.ndarray,
    previous: np.ndarray,
    oldest: int,
    depth: int,
    shares: np.ndarray,
    places: np.ndarray,
) -> None:
    """Fill `places` with slots that a move led to. One whose `depth` forerunners are not all kept
    any more leaves the tree."""
    size, i = len(previous), 0
    while i < len(places):
        place = slot = find_leaf(tree, shares[i])
        for _ in range(depth):
            slot = previous[slot % size]
            if slot < oldest:
                break
        if 0 <= slot < oldest and tree[size + place] < tree[1]:
            set_leaf(tree, place, 0.0)
        else:
            places[i] = place
            i += 1


@jit(nogil=True)
def sum_rewards(
    following: np.ndarray,
    reward: np.ndarray,
    terminated: np.ndarray,
    places: np.ndarray,
    steps: int,
    gamma: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """From each place on for up to `steps` moves: the discounted rewards and their sizes
    [B, K], the place reached, and the discount of its value."""
    total = np.zeros((len(places), reward.shape[1]), np.float32)
    sizes = np.zeros_like(total)
    last, discount = places.copy(), np.ones(len(places), np.float32)
    for i in range(len(places)):
        for left in range(steps - 1, -1, -1):
            for k in range(reward.shape[1]):
                total[i, k] += discount[i] * reward[last[i], k]
                sizes[i, k] += discount[i] * abs(reward[last[i], k])
            discount[i] *= 0.0 if terminated[last[i]] else gamma
            if not left or terminated[last[i]] or following[last[i]] < 0:
                break
            last[i] = following[last[i]] % len(following)
    return total, sizes, last, discount


@jit(nogil=True)
def trails(previous: np.ndarray, places: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """The `length` places that end at each of `places`, oldest first, [B, length]. A game's first
    stands in for those before it, which the second array marks."""
    trail = np.empty((len(places), length), np.int64)
    padding = np.zeros((len(places), length), np.bool_)
    for i in range(len(places)):
        trail[i, -1] = places[i]
        for k in range(length - 2, -1, -1):
            before = previous[trail[i, k + 1]]
            padding[i, k] = before < 0
            trail[i, k] = trail[i, k + 1] if before < 0 else before % len(previous)
    return trail, padding


@jit(nogil=True)
def later(following: np.ndarray, places: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The place that lies that share of the way from each of `places` to the end of its game."""
    found, trail = np.empty_like(places), np.empty(_FURTHEST_GOAL, np.int64)
    for i in range(len(places)):
        trail[0], count = places[i], 1
        while count < len(trail) and following[trail[count - 1]] >= 0:
            trail[count] = following[trail[count - 1]] % len(following)
            count += 1
        found[i] = trail[int(shares[i] * count)]
    return found
