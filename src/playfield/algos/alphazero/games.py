"""The games of self-play that are under way, and the positions that they leave to learn from."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, TypeVar

import numpy as np

from playfield.algos.context import Context
from playfield.core.errors import GameError
from playfield.core.game import Arrays, EpisodeResults
from playfield.core.seeding import PerRowRng, derive
from playfield.core.state import Tree, fill, join_rows, snapshot, split_rows
from playfield.games.build import open_game
from playfield.games.simulator import OVER, Positions
from playfield.nets.cpu.threads import prepare_thread

T = TypeVar("T")

ILLEGAL = -1.0
"""In a stored policy."""


def value_targets(
    searched: np.ndarray, exploring: np.ndarray, outcome: float, lam: float
) -> np.ndarray:
    """Lambda-returns over one game's search values, for seat 0. What follows a random move says
    nothing about the position before it."""
    targets, later = np.empty_like(searched), outcome
    for ply in reversed(range(len(searched))):
        later = targets[ply] = searched[ply] + lam * (not exploring[ply]) * (later - searched[ply])
    return targets


class Shards:
    """The copies are shared out between threads, each with a simulator of its own."""

    def __init__(self, context: Context, held: ExitStack) -> None:
        self._name, copies = context.game_info.spec.name, context.copies
        self.rows = split_rows(copies, min(context.threads, copies))
        family, vector = context.game_config.game.family, context.game_config.settings.vector
        # A game in Python holds the GIL, and the user's own needs a deadline.
        apart = family == "user" or (family != "builtin" and len(self.rows) > 1)
        workers = int(apart and vector.workers != 0 and not context.game_info.stays_here)
        self.simulators = [
            held.enter_context(
                open_game(context.game_config, context.game_info, 1, workers)
            ).simulator(rows.stop - rows.start)
            for rows in self.rows
        ]
        threads = min(len(self.rows), context.cores)
        self._threads = held.enter_context(ThreadPoolExecutor(threads, "search", prepare_thread))

    def map(self, work: Callable[[Any, slice], T]) -> list[T]:
        """`work(simulator, rows)`, of each."""
        try:
            return list(self._threads.map(work, self.simulators, self.rows))
        except GameError as error:
            cause = f"{self._name} failed in a search: {error.cause}"
            raise GameError(cause, trace=error.trace) from error.__cause__


def joined(shares: Iterable[Positions]) -> Positions:
    return Positions(**join_rows([share._asdict() for share in shares]))


class Games:
    """A checkpoint holds each game's seed and moves, from which it is played again."""

    def __init__(self, shards: Shards, context: Context, lam: float, opening: int) -> None:
        self._shards, self._lam, self._longest_opening = shards, lam, opening
        copies = context.copies
        self._random = PerRowRng(derive(context.seed, "training games", copies))
        self._seeds = np.zeros(copies, np.uint64)
        self._opening, self._length, self._played = np.zeros((3, copies), np.int64)
        self._log: Arrays = {}
        """[copies, plies, ...] each."""
        self._draw_starts(np.ones(copies, bool))
        self.put_back()

    def _draw_starts(self, which: np.ndarray) -> None:
        self._seeds[which] = self._random.bits(1, which)[which, 0]
        draws = 2 * self._random.uniform(1, which)[which, 0] - 1
        self._opening[which], self._length[which] = np.ceil(draws * self._longest_opening), 0

    def put_back(self) -> None:
        """Into the simulators, after these have been used for something else."""

        def replay(simulator: Any, rows: slice) -> Positions:
            lengths = self._length[rows]
            now: Positions = simulator.start(np.arange(len(lengths)), self._seeds[rows])
            for ply in range(lengths.max()):
                going = np.flatnonzero(lengths > ply)
                moves = self._log["move"][rows][going, ply]
                if not (now.legal[going, moves] & (now.mover[going] != OVER)).all():
                    raise ValueError("its games no longer follow the rules")
                now.put(going, simulator.play(going, 0, moves, 0))
            return now

        self.now = joined(self._shards.map(replay))

    def advance(self, search: Callable[[Any, Positions, np.ndarray], Any]) -> tuple[Arrays, Any]:
        """One move in every game. Gives the positions and the results of those that it ended."""
        before, exploring = self.now, self._length < self._opening
        noise = -np.log(-np.log(self._random.uniform(before.legal.shape[1])))

        def move(simulator: Any, rows: slice) -> tuple[Arrays, Positions]:
            found = search(simulator, before.take(rows), noise[rows])
            # A move that is proven to be worse has no share of the policy.
            at_random = np.where(found.policy > 0, noise[rows], -np.inf).argmax(axis=1)
            moves = np.where(exploring[rows], at_random, found.move)
            own = {"move": moves, "policy": found.policy, "value": found.value}
            return own, simulator.play(np.arange(len(moves)), 0, moves, 0)

        found, positions = zip(*self._shards.map(move), strict=True)
        row, self.now = join_rows(found), joined(positions)
        row["policy"] = np.where(before.legal, row["policy"], ILLEGAL).astype(np.float16)
        self._note(row | {"mover": before.mover} | {f"obs:{k}": x for k, x in before.obs.items()})
        if not (ended := self.now.mover == OVER).any():
            return {}, None
        finished = join_rows([self._positions_of(i) for i in np.flatnonzero(ended).tolist()])
        results = self._results(np.flatnonzero(ended))
        self._restart(ended)
        return finished, results

    def _note(self, row: Arrays) -> None:
        copies = np.arange(len(self._length))
        for name, values in row.items():
            column = self._log.get(name, values[:, None][:, :0])
            if column.shape[1] <= (longest := self._length.max()):
                more = np.zeros((len(copies), 8 + longest // 4, *values.shape[1:]), values.dtype)
                column = self._log[name] = np.concatenate([column, more], axis=1)
            column[copies, self._length] = values
        self._length += 1

    def _positions_of(self, i: int) -> Arrays:
        own = {name: column[i, : self._length[i]] for name, column in self._log.items()}
        exploring = np.arange(len(own.pop("move"))) < self._opening[i]
        values = value_targets(own["value"], exploring, self.now.outcome[i], self._lam)
        own["value"] = values * (1 - 2 * own.pop("mover"))
        return own

    def _results(self, ended: np.ndarray) -> EpisodeResults:
        """Each copy reports its two seats in turn, as it plays both."""
        self._played[ended] += 1
        seat = (self._played[ended] + ended) % 2
        score = (self.now.outcome[ended] * (1 - 2 * seat) + 0.0).astype(float)[:, None]
        return EpisodeResults(
            copy=ended,
            score=score[..., None],
            length=self._length[ended],
            level=np.zeros(len(ended), np.int64),
            truncated=np.zeros(len(ended), bool),
            metrics={"seat": seat},
            standing=score,
        )

    def _restart(self, ended: np.ndarray) -> None:
        self._draw_starts(ended)

        def restart(simulator: Any, rows: slice) -> None:
            if len(own := np.flatnonzero(ended[rows])):
                self.now.put(rows.start + own, simulator.start(own, self._seeds[rows][own]))

        self._shards.map(restart)

    def _arrays(self) -> Arrays:
        counts = {"opening": self._opening, "length": self._length, "played": self._played}
        return counts | {"seeds": self._seeds, "random": self._random.counters}

    def state(self) -> Tree:
        return snapshot(self._arrays()) | {"log": snapshot(self._log)}

    def restore(self, state: Tree) -> None:
        fill(self._arrays(), state)
        self._log = snapshot(state["log"])
        self.put_back()
