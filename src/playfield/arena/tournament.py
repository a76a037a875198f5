"""A round robin over all seats, with ratings."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from playfield.arena.play import Moment, play
from playfield.arena.statistics import outcomes, points, ratings
from playfield.arena.table import Contestant, Fault
from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.core.game import Game

_RESAMPLES = 300


@dataclass(frozen=True, kw_only=True)
class Record:
    """One agent's result in a match."""

    agent: str
    wins: int
    draws: int
    losses: int
    rating: float
    """On the Elo scale. The agents of a match average 0."""
    ci95: tuple[float, float]
    forfeits: int
    """Those of its losses in which it raised, was late or moved illegally."""
    fault: str
    """What went wrong the first time."""


@dataclass(frozen=True, kw_only=True)
class Match:
    game: str
    games: int
    agents: tuple[Record, ...]
    """In the order given."""


def round_robin(agents: int, seats: int, games: int) -> np.ndarray:
    """Lineups [all games, seats]. Each group plays `games`, moving on by one seat each time, and
    after each full turn the other way round the table."""
    padded = [*range(agents), *[agents - 1] * (seats - agents)]
    if games * math.comb(len(padded), seats) > limits.EVALUATION_GAMES:
        raise BadInputError(
            f"That is over {limits.EVALUATION_GAMES:,} games. Lower --games, or name fewer agents."
        )
    number = np.arange(games)[:, None]
    order = (np.arange(seats) - number) * (1 - 2 * (number // seats % 2)) % seats
    return np.concatenate([np.array(group)[order] for group in combinations(padded, seats)])


def hold(
    game: Game,
    agents: Sequence[Contestant],
    lineups: np.ndarray,
    seed: int,
    observer: Callable[[Moment], None],
) -> Match:
    """A seat that forfeits comes last. Random moves finish its game for the others."""
    standings, forfeited = np.zeros(lineups.shape), np.zeros(lineups.shape, bool)
    faults: dict[int, Fault] = {}
    levels = np.arange(len(lineups)) // game.spec.seats % max(1, len(game.spec.levels))
    for moment in play(game, agents, lineups, seed, levels):
        observer(moment)
        for fault in moment.faults:
            seats = forfeited[moment.first_game + fault.copy]
            if (~seats).sum() > 1:  # otherwise the game is already won
                seats[fault.seat] = True
                faults.setdefault(fault.agent, fault)
        if finished := moment.step.finished:
            standings[moment.first_game + finished.copy] = finished.standing
    standings[forfeited] = -np.inf
    rating, low, high = _rate(standings, lineups, len(agents))
    records = []
    for i, agent in enumerate(agents):
        own = lineups == i
        results = outcomes(standings, own)[own.any(axis=1)]
        losses, draws, wins = np.bincount(results + 1, minlength=3).tolist()
        records.append(
            Record(
                agent=agent.name,
                wins=wins,
                draws=draws,
                losses=losses,
                rating=rating[i],
                ci95=(low[i], high[i]),
                forfeits=int((forfeited & own).any(axis=1).sum()),
                fault=faults[i].error.cause if i in faults else "",
            )
        )
    return Match(game=game.spec.name, games=len(lineups), agents=tuple(records))


def _rate(standings: np.ndarray, lineups: np.ndarray, agents: int) -> list[list[float]]:
    """The ratings from every pair of seats, then the ends of their bootstrap intervals."""
    won = points(standings[:, :, None], standings[:, None])
    pairs = lineups[:, :, None] * agents + lineups[:, None]

    def table(games: np.ndarray) -> np.ndarray:
        return np.bincount(pairs[games].ravel(), won[games].ravel(), agents**2).reshape(agents, -1)

    rng, every = np.random.default_rng(0), np.arange(len(lineups))
    resampled = ratings(np.stack([table(rng.choice(every, len(every))) for _ in range(_RESAMPLES)]))
    return [ratings(table(every)).tolist(), *np.percentile(resampled, [2.5, 97.5], axis=0).tolist()]
