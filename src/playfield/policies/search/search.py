"""Searching many games at once, so that each call of the network has a position from each."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from playfield.games.simulator import OVER, Positions
from playfield.policies.search import tree

Estimate = Callable[[Positions, np.ndarray, int], tuple[np.ndarray, np.ndarray]]
"""estimate(positions, rows, slot) gives logits [n, actions], and values [n] for their movers."""

_MOST_CONSIDERED = 16


class Findings(NamedTuple):
    move: np.ndarray  # [n]
    policy: np.ndarray  # [n, actions], the network's, as the search has improved it
    visits: np.ndarray  # [n, actions]
    value: np.ndarray  # [n], for seat 0


@functools.cache
def halving_schedule(moves: int, simulations: int) -> list[int]:
    """Sequential halving: for each simulation, how often the move that it tries has been tried."""
    schedule: list[int] = []
    phases, left, visits = max(1, math.ceil(math.log2(moves))), moves, 0
    while len(schedule) < simulations:
        for _ in range(max(1, simulations // (phases * left))):
            schedule, visits = schedule + [visits] * left, visits + 1
        left = min(moves, max(2, left // 2))
    return schedule[:simulations]


def search(
    simulator: Any,
    roots: Positions,
    estimate: Estimate,
    simulations: int,
    rule: int,
    noise: np.ndarray | None = None,
) -> Findings:
    """`roots` are in slot 0 of the simulator's first rows. `noise` is Gumbel's, [n, actions]."""
    count, moves = len(roots.mover), roots.legal.sum(axis=1)
    noise = np.zeros(roots.legal.shape) if noise is None else noise
    nodes = np.empty((count, simulations + 1), tree.NODE)
    edges = np.empty((*nodes.shape, moves.max()), tree.EDGE)
    considered = moves.clip(max=_MOST_CONSIDERED).tolist()
    schedule = np.array([halving_schedule(m, simulations) for m in considered], np.int64).T.copy()
    chosen, positions = np.full((4, count), -1), roots
    chosen[0] = np.arange(count)
    for slot in range(simulations + 1):
        if slot:
            chosen = np.ascontiguousarray(
                tree.select(nodes, edges, rule, noise, schedule[slot - 1])
            )
            if not chosen.size:
                continue
            positions = simulator.play(chosen[0], chosen[1], chosen[3], slot)
        if (wanted := positions.legal.sum(axis=1).max()) > edges.shape[2]:
            edges, narrow = np.empty((*nodes.shape, wanted + wanted // 4), tree.EDGE), edges
            edges[:, :slot, : narrow.shape[2]] = narrow[:, :slot]
        estimates = np.zeros((0, 0), np.float32), np.zeros(0, np.float32)
        if (going := positions.mover != OVER).any():
            estimates = estimate(positions.take(going), chosen[0, going], slot)
        tree.expand(nodes, edges, chosen, slot, tuple(positions[1:]), estimates)
    return Findings(*tree.conclude(nodes, edges, rule, noise))
