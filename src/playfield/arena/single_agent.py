"""A game with several seats as one with a single seat, so that any learner can play it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from playfield.arena.router import NamedPolicy, PolicyRouter
from playfield.arena.statistics import points
from playfield.core.errors import BadInputError, GameError
from playfield.core.game import EpisodeResults, Game, LastInfo, Step, info_arrays, standing
from playfield.core.seeding import branch, derive
from playfield.core.state import Tree
from playfield.games.transforms.base import Transform

_MOST_RESTARTS = 100


def deal(shares: Sequence[float], copies: int, slots: int, seed: int) -> np.ndarray:
    """An opponent for each slot, [copies, slots], in proportion to `shares` and well mixed."""
    places = (np.arange(copies * slots) + 0.5) / (copies * slots) * sum(shares)
    who = np.searchsorted(np.cumsum(shares), places)
    return np.random.default_rng(seed).permutation(who).reshape(copies, slots)


def against(
    game: Game, opponents: Sequence[NamedPolicy], seed: int, placing: bool
) -> "SingleAgentWrapper":
    copies, slots = game.spec.copies, game.spec.seats - 1
    if copies * slots < len(opponents):
        raise BadInputError(
            f"{len(opponents)} opponents need more seats than {copies} copies have. "
            f"Raise --game.copies to {-(-len(opponents) // slots)} or more."
        )
    return SingleAgentWrapper(
        game, opponents, deal([1] * len(opponents), copies, slots, seed), seed, placing
    )


class SingleAgentWrapper(Transform):
    """A step runs to the learner's next turn, and its game ends as soon as it is out."""

    def __init__(
        self,
        inner: Game,
        opponents: Sequence[NamedPolicy],
        who: np.ndarray,
        seed: int,
        placing: bool = False,
        seat: int | None = None,
    ) -> None:
        """The learner keeps `seat`, or by default moves on by one for each game."""
        super().__init__(inner)
        whole, self._placing, self._rotation = inner.spec, placing, int(seat is None)
        self.spec = replace(whole, seats=1, metrics=(*whole.metrics, "seat", "points"))
        seeds = derive(seed, "opponents", who.size).reshape(who.shape)
        self.table, self._copies = (
            PolicyRouter(inner, opponents, who, seeds),
            np.arange(whole.copies),
        )
        first = (self._copies - 1) % whole.seats if seat is None else np.full(whole.copies, seat)
        self.seat = self.remember("seat", first)
        shape = (whole.copies, whole.seats, len(whole.objectives))
        self._score = self.remember("score", np.zeros(shape))
        self._paid = self.remember("paid", np.zeros((whole.copies, 1, shape[2])))
        self._length = self.remember("length", np.zeros(whole.copies, np.int64))
        self.counts = self.remember("counts", np.ones(who.shape, bool))
        """The slots whose present game will count in `results`."""
        self.results = self.remember("results", np.zeros((2, len(opponents))))
        """The learner's points against each opponent, and their meetings."""
        self._moves = np.zeros((*shape[:2], whole.actions.width), whole.actions.dtype)
        self._now = Step.blank(whole)
        self._blank = replace(Step.blank(self.spec), obs={}, legal=None, extras={})

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        seats = self.inner.spec.seats
        self.seat[which] = (self.seat[which] + self._rotation) % seats
        starting = which
        for _ in range(_MOST_RESTARTS):
            self._now = self.inner.reset(starting, seeds, levels)
            self.table.note(self._now)
            self.table.seats[:] = (self.seat[:, None] + np.arange(1, seats)) % seats
            for counter in (self._score, self._paid, self._length):
                counter[starting] = 0
            self._play_on(starting & ~self._own(self._now.to_act), step := self._blank.copy())
            starting, seeds = step.ended, branch(seeds, "again")
            if not starting.any():
                step.fresh[:], self.counts[which] = which, True
                return self._show(step)
        raise GameError(
            f"{self.spec.name} keeps ending before seat {self.seat[starting][0]} moves."
        )

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        self._moves[self._copies, self.seat] = actions[:, 0]
        self._play_on(active, step := self._blank.copy())
        step.moved[:] = active
        self._length += active
        earned = self._own(self._score)[:, None]
        step.reward[active], self._paid[active] = (earned - self._paid)[active], earned[active]
        self._show(step)
        if self._placing:
            step.reward[:] = 0
        if len(ended := np.flatnonzero(step.ended)):
            self._settle(step, ended)
        return step

    def _own(self, array: np.ndarray) -> np.ndarray:
        return np.asarray(array[self._copies, self.seat])

    def _play_on(self, going: np.ndarray, step: Step) -> None:
        while going.any():
            self.table.act(self._now, going, self._moves)
            self._now = now = self.inner.step(self._moves, going)
            self.table.note(now)
            if self.table.faults:
                raise self.table.faults[0].failure()
            self._score += now.reward
            step.frames += now.frames
            step.terminated[:, 0] |= self._own(now.terminated)
            step.truncated[:, 0] |= self._own(now.truncated)
            going = going & ~(step.ended | self._own(now.to_act))

    def _show(self, step: Step) -> Step:
        now = self._now
        step.obs = {name: self._own(part)[:, None] for name, part in now.obs.items()}
        step.legal = None if now.legal is None else self._own(now.legal)[:, None]
        step.extras = {name: self._own(x) if x.ndim > 1 else x for name, x in now.extras.items()}
        step.extras["raw_reward"] = step.reward[:, 0].sum(axis=1)
        step.extras["score"] = self._own(self._score).sum(axis=1)
        return step

    def _settle(self, step: Step, ended: np.ndarray) -> None:
        ranks = standing(self._score, self._now.extras)
        own = self._own(ranks)[ended, None]
        won = points(own, np.take_along_axis(ranks, self.table.seats, axis=1)[ended])
        counted = self.counts[ended]
        np.add.at(self.results[0], self.table.who[ended][counted], won[counted])
        np.add.at(self.results[1], self.table.who[ended][counted], 1)
        metrics = {name: step.extras[name][ended] for name in self.inner.spec.metrics}
        step.finished = EpisodeResults(
            copy=ended,
            score=self._paid[ended],
            length=self._length[ended],
            level=step.extras["level"][ended],
            truncated=step.truncated[ended, 0],
            metrics=metrics | {"seat": self.seat[ended], "points": won.mean(axis=1)},
            standing=own,
            info=info_arrays(self.last_info(ended)),
        )
        if self._placing:  # the place is settled, so nothing lies beyond a time limit
            step.reward[ended, 0, 0] = 2 * won.mean(axis=1) - 1
            step.terminated[ended] = True

    def last_info(self, copies: np.ndarray) -> LastInfo | None:
        found = self.inner.last_info(copies)
        return found and [[x[seat]] for x, seat in zip(found, self.seat[copies], strict=True)]

    def state(self) -> Tree:
        now = {name: array.copy() for name, array in self._now.arrays()}
        return super().state() | {"now": now, "table": self.table.state()}

    def restore(self, state: Tree) -> None:
        super().restore(state)
        self._now = Step.from_arrays(state["now"]).copy()
        self.table.restore(state["table"])
