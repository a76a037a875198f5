"""What every agent that searches does at its turn."""

from collections.abc import Callable
from typing import Any

import numpy as np

from playfield.core.game import Arrays
from playfield.core.policy import Decision, Sight, spread
from playfield.core.seeding import PerRowRng
from playfield.games.simulator import Positions
from playfield.policies.search import tree
from playfield.policies.search.search import Findings, search

_NODES_AT_ONCE = 150_000


def positions_in(sight: Sight) -> tuple[Any, Arrays]:
    """The game behind the rows that are playing, and their snapshots."""
    assert sight.machine is not None
    handles = [sight.machine(row) for row in np.flatnonzero(sight.playing).tolist()]
    game = handles[0].game
    return game, game.save(np.array([handle.copy for handle in handles]))


def decide(
    sight: Sight,
    game: Any,
    snapshots: Arrays,
    simulations: int,
    run: Callable[[Any, Positions, slice], Findings],
) -> Decision:
    """`run(simulator, roots, share)` searches a share of the rows that are playing. The game
    itself is never touched."""
    count = int(sight.playing.sum())
    at_once, found = max(1, min(len(sight.playing), _NODES_AT_ONCE // (simulations + 1))), []
    simulator = game.simulator(at_once)
    for first in range(0, count, at_once):
        share = slice(first, min(count, first + at_once))
        own = {name: rows[share] for name, rows in snapshots.items()}
        found.append(run(simulator, simulator.load(np.arange(share.stop - first), own), share))
    move, _, visits, value = map(np.concatenate, zip(*found, strict=True))
    extras = {
        "visits": visits,
        "winning": (1 + value * (1 - 2 * sight.seat[sight.playing])) / 2,
    }
    spread_out = {name: spread(values, sight.playing) for name, values in extras.items()}
    return Decision(spread(move[:, None], sight.playing), {}, spread_out)


class RandomPlayouts:
    """`mcts:N`: UCT (Kocsis and Szepesvari 2006), which judges a position by one random game."""

    def __init__(self, simulations: int) -> None:
        self._simulations = simulations

    def start(self, rows: int) -> Arrays:
        return {}

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        seeds = sight.random.bits(1, sight.playing)[sight.playing, 0]

        def run(simulator: Any, roots: Positions, share: slice) -> Findings:
            random = PerRowRng(seeds[share])

            def estimate(now: Positions, rows: np.ndarray, slot: int) -> Any:
                which = np.isin(np.arange(len(roots.mover)), rows)
                outcomes = simulator.play_out(rows, slot, random.bits(1, which)[rows, 0])
                order = random.uniform(now.legal.shape[1], which)[rows]
                return order.astype(np.float32), (outcomes * (1 - 2 * now.mover)).astype(np.float32)

            return search(simulator, roots, estimate, self._simulations, tree.UCT)

        return decide(sight, *positions_in(sight), self._simulations, run)
