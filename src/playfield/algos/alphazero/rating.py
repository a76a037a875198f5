"""How much stronger the network has become, as self-play's own scores always average nothing."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from playfield.algos.alphazero.games import Shards
from playfield.core.seeding import PerRowRng, derive
from playfield.games.simulator import OVER
from playfield.policies.search.search import Estimate

RATED_GAMES = 128
"""At least."""


def elo_gain(shards: Shards, makers: list[Callable[[], Estimate]], seed: int) -> float:
    """Of the first of two networks over the second. They sample their moves, with no search."""
    copies = shards.rows[-1].stop
    rounds = -(-RATED_GAMES // copies)
    seeds = derive(seed, "rating", rounds * copies).reshape(rounds, copies)
    seats = np.add.outer(np.arange(rounds), np.arange(copies)) % 2

    def play(simulator: Any, rows: slice) -> float:
        players = [make() for make in makers]
        each = zip(seeds[:, rows], seats[:, rows], strict=True)
        return sum(_lead(simulator, players, *round_) for round_ in each)

    lead, games = sum(shards.map(play)), seeds.size + 1  # with a draw, which keeps it finite
    return 400 * math.log10((games + lead) / (games - lead))


def _lead(simulator: Any, players: list[Estimate], seeds: np.ndarray, seats: np.ndarray) -> float:
    """The first player's wins less its losses."""
    rows, random, lead = np.arange(len(seeds)), PerRowRng(seeds), 0.0
    now = simulator.start(rows, seeds)
    while len(rows):
        first, second = (estimate(now, rows, 0)[0] for estimate in players)
        logits = np.where((now.mover == seats[rows])[:, None], first, second)
        drawn = logits - np.log(-np.log(random.uniform(logits.shape[1])[rows]))
        now = simulator.play(rows, 0, np.where(now.legal, drawn, -np.inf).argmax(axis=1), 0)
        lead += float(now.outcome @ (1 - 2 * seats[rows]))
        rows, now = rows[now.mover != OVER], now.take(now.mover != OVER)
    return lead
