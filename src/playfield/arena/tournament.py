"""A round robin over all seats, with ratings."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from playfield.arena.play import Openings, PlayStep, play
from playfield.arena.repeats import Transcripts, are_repeats, first_of_each
from playfield.arena.router import Fault, NamedPolicy
from playfield.arena.statistics import outcomes, points, ratings
from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.core.formatting import Table, html_table
from playfield.core.game import Game
from playfield.core.seeding import derive

_RESAMPLES = 1000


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
class Pair:
    """How often `agent` finished above, level with and below `other`."""

    agent: str
    other: str
    wins: int
    draws: int
    losses: int


@dataclass(frozen=True, kw_only=True)
class Match:
    game: str
    games: int
    agents: tuple[Record, ...]
    """In the order given."""
    pairs: tuple[Pair, ...]
    distinct: int
    """How many of the games differed from each other."""
    random_openings: int
    """How many began with random moves, because their players would have repeated one game."""

    def tables(self) -> list[Table]:
        """One by agent, the best first, and one by pair."""

        def counts(result: Record | Pair) -> list[str]:
            return [f"{count:,}" for count in (result.wins, result.draws, result.losses)]

        by_agent = [
            [
                x.agent,
                *counts(x),
                f"{round(x.rating):+}",
                " to ".join(f"{round(y):+}" for y in x.ci95),
            ]
            for x in sorted(self.agents, key=lambda record: -record.rating)
        ]
        by_pair = [[pair.agent, pair.other, *counts(pair)] for pair in self.pairs]
        return [
            [["agent", "wins", "draws", "losses", "rating", "95% interval"], *by_agent],
            [["agent", "against", "wins", "draws", "losses"], *by_pair],
        ]

    def _repr_html_(self) -> str:
        return "".join(map(html_table, self.tables()))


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


class _Results:
    def __init__(self, lineups: np.ndarray, levels: np.ndarray) -> None:
        self.lineups, self.levels = lineups, levels
        self.standings, self.forfeited = np.zeros(lineups.shape), np.zeros(lineups.shape, bool)
        self.lengths, self.checksums = np.zeros((2, len(lineups)), np.int64)
        self.faults: dict[int, Fault] = {}

    def collect(self, play_steps: Iterable[PlayStep], numbers: np.ndarray) -> None:
        """Of the games with these numbers, in place of any that were played before."""
        transcripts, self.forfeited[numbers] = Transcripts(len(numbers)), False
        for play_step in play_steps:
            transcripts.note(play_step)
            for fault in play_step.faults:
                seats = self.forfeited[numbers[play_step.first_game + fault.copy]]
                if (~seats).sum() > 1:  # otherwise the game is already won
                    seats[fault.seat] = True
                    self.faults.setdefault(fault.agent, fault)
            if finished := play_step.step.finished:
                own = play_step.playing[finished.copy]
                ended = numbers[play_step.first_game + finished.copy[own]]
                self.standings[ended] = finished.standing[own]
                self.lengths[ended] = finished.length[own]
        self.checksums[numbers] = transcripts.checksums
        self.standings[self.forfeited] = -np.inf

    @property
    def setups(self) -> np.ndarray:
        return np.column_stack([self.lineups, self.levels])

    def repeating_groups(self) -> list[np.ndarray]:
        """The numbers of the games of each group of agents that kept playing the same ones."""
        changes = np.diff(np.sort(self.lineups), axis=0).any(axis=1)
        groups, setups = (
            np.split(np.arange(len(self.lineups)), np.flatnonzero(changes) + 1),
            self.setups,
        )
        return [games for games in groups if are_repeats(self.checksums[games], setups[games])]


def hold(
    game: Game,
    agents: Sequence[NamedPolicy],
    lineups: np.ndarray,
    seed: int,
    watching: Callable[[int], AbstractContextManager[Callable[[PlayStep], None]]],
) -> Match:
    """A seat that forfeits comes last. Random moves finish its game for the others.

    A group that repeats its games plays them again from random openings, each from every seat.
    `watching(count)` gives an observer for so many games.
    """
    seats, every = game.spec.seats, np.arange(len(lineups))
    results = _Results(lineups, every // seats % max(1, len(game.spec.levels)))

    def play_steps(numbers: np.ndarray, openings: Openings | None = None) -> Iterator[PlayStep]:
        levels = results.levels[numbers]
        with watching(len(numbers)) as observer:
            for play_step in play(game, agents, lineups[numbers], seed, levels, openings):
                observer(play_step)
                yield play_step

    results.collect(play_steps(every), every)
    # Games that are not independent share a sample: those of one opening, and exact repeats.
    samples, counted, steps = every.copy(), np.ones(len(every), bool), np.zeros(len(every), int)
    for games in results.repeating_groups():
        steps[games] = results.lengths[games].min() // 2  # so that the agents decide the game
        if steps[games[0]]:
            samples[games] = games[0] + (games - games[0]) // seats
        else:
            distinct = games[first_of_each(results.checksums[games], results.setups[games])]
            counted[games] = np.isin(games, distinct)
    if len(again := np.flatnonzero(steps)):
        seeds = derive(seed, "openings", len(every))[samples[again]]
        results.collect(play_steps(again, Openings(seeds, steps[again])), again)
    standings, forfeited, faults = results.standings, results.forfeited, results.faults
    rating, low, high = _rate(standings[counted], lineups[counted], samples[counted], len(agents))
    records = []
    for i, agent in enumerate(agents):
        own = lineups == i
        outcome = outcomes(standings, own)[own.any(axis=1)]
        losses, draws, wins = np.bincount(outcome + 1, minlength=3).tolist()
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
    return Match(
        game=game.spec.name,
        games=len(lineups),
        agents=tuple(records),
        pairs=tuple(_pairs(standings, lineups, agents)),
        distinct=len(first_of_each(results.checksums, results.setups)),
        random_openings=len(again),
    )


def _pairs(
    standings: np.ndarray, lineups: np.ndarray, agents: Sequence[NamedPolicy]
) -> Iterator[Pair]:
    """An agent that fills several seats counts with its best."""
    best = [np.where(lineups == i, standings, -np.inf).max(axis=1) for i in range(len(agents))]
    for i, k in combinations(range(len(agents)), 2):
        met = (lineups == i).any(axis=1) & (lineups == k).any(axis=1)
        halves = (2 * points(best[i][met], best[k][met])).astype(int)
        losses, draws, wins = np.bincount(halves, minlength=3).tolist()
        yield Pair(
            agent=agents[i].name, other=agents[k].name, wins=wins, draws=draws, losses=losses
        )


def _rate(
    standings: np.ndarray, lineups: np.ndarray, samples: np.ndarray, agents: int
) -> list[list[float]]:
    """The ratings from every pair of seats, then the ends of their intervals.

    It is the Bayesian bootstrap (Rubin 1981) over `samples` [games]. The added draw is reweighted
    too, so that an agent that won every game still gets an interval.
    """
    won = points(standings[:, :, None], standings[:, None])
    pairs = lineups[:, :, None] * agents + lineups[:, None]

    def table(weights: np.ndarray) -> np.ndarray:
        weighted = won * weights[:, None, None]
        return np.bincount(pairs.ravel(), weighted.ravel(), agents**2).reshape(agents, -1)

    rng = np.random.default_rng(0)
    tables = [table(rng.exponential(size=samples.max() + 1)[samples]) for _ in range(_RESAMPLES)]
    resampled = ratings(np.stack(tables), rng.gamma(0.5, size=(_RESAMPLES, agents, agents)))
    rating = ratings(table(np.ones(len(lineups))))
    return [rating.tolist(), *np.percentile(resampled, [2.5, 97.5], axis=0).tolist()]
