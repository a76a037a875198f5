"""Positions of a game of two seats in turn, from which any move can be tried, as search needs."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from playfield.core import limits
from playfield.core.errors import BadInputError, GameError
from playfield.core.game import Arrays, GameSpec, Step, standing
from playfield.core.seeding import PerRowRng, derive
from playfield.games.settings import Rules
from playfield.games.transforms.check_outputs import StepValidator
from playfield.games.transforms.episode_stats import SAVED_LENGTH, SAVED_SCORE

OVER = -1
_CHECKED_GAMES = 4
_UNKNOWN = ("user", "pettingzoo")
"""The families whose games do not say what they hide."""
_FIRST = np.zeros(1, np.int64)


class Positions(NamedTuple):
    """As the seat that is to move sees them."""

    obs: Arrays  # [n, ...] each
    legal: np.ndarray  # [n, actions]
    mover: np.ndarray  # [n], a seat or OVER
    outcome: np.ndarray  # [n], 1 if seat 0 has won, -1 if it has lost, and otherwise 0

    def take(self, rows: np.ndarray | slice) -> "Positions":
        obs = {name: part[rows] for name, part in self.obs.items()}
        return Positions(obs, self.legal[rows], self.mover[rows], self.outcome[rows])

    def put(self, rows: np.ndarray | slice, others: "Positions") -> None:
        for own, other in zip(self.arrays(), others.arrays(), strict=True):
            own[rows] = other

    def arrays(self) -> list[np.ndarray]:
        return [*self.obs.values(), *self[1:]]


def refuse_search(name: str, reason: str) -> BadInputError:
    return BadInputError(f"{name} cannot be searched: {reason}. Use --algo ppo for it.")


def check_can_search(spec: GameSpec, family: str) -> None:
    """What the spec alone shows."""
    if spec.seats != 2:
        raise refuse_search(spec.name, f"that takes two seats, and it has {spec.seats}")
    if not spec.turn_based:
        raise refuse_search(spec.name, "its seats move at the same time")
    if spec.actions.width != 1 or not spec.actions.choices:
        raise refuse_search(spec.name, "its actions are not one choice from a list")
    if not (spec.perfect_information or family in _UNKNOWN):
        raise refuse_search(spec.name, "it has hidden information or chance")


class Simulator:
    """Each row is a game, with numbered slots for its positions. `rows` are indices."""

    def __init__(self, spec: GameSpec, rules: Rules, make: Callable[[], Any]) -> None:
        """`make` gives a Source with the copies of `spec`."""
        self._source, self._spec, self.rows = make(), spec, spec.copies
        self._longest = rules.max_steps or spec.max_steps or limits.SEARCHED_GAME_STEPS
        self._slots: Arrays = {}
        self._score = np.zeros((self.rows, 2, len(spec.objectives)))
        self._length = np.zeros(self.rows, np.int64)
        self._moves = np.zeros((self.rows, 2, 1), np.int64)
        self._validator = None if spec.perfect_information else StepValidator(spec)
        try:
            check_can_search(spec, self._source.order.game_config.game.family)
            self._source.lends = self._source.forks = True
            if not spec.perfect_information:
                _check_by_play(self, spec.name)
        except BaseException:
            self.close()
            raise

    def start(self, rows: np.ndarray, seeds: np.ndarray) -> Positions:
        """New games, in slot 0."""
        every_seed = np.zeros(self.rows, np.uint64)
        every_seed[rows], self._score[rows], self._length[rows] = seeds, 0, 0
        step = self._source.reset(self._marked(rows), every_seed, np.zeros(self.rows, np.int64))
        return self._keep(rows, 0, step)

    def load(self, rows: np.ndarray, snapshots: Arrays) -> Positions:
        """From another game's `save`, into slot 0."""
        self._score[rows] = snapshots.get(SAVED_SCORE, 0)
        self._length[rows] = snapshots.get(SAVED_LENGTH, 0)
        return self._keep(rows, 0, self._source.load(rows, snapshots))

    def play(self, rows: np.ndarray, origins: Any, actions: np.ndarray, slot: int) -> Positions:
        """From each row's position in its slot of `origins`, into `slot`."""
        self._go_to(rows, origins)
        return self._keep(rows, slot, self._step(rows, actions))

    def play_out(self, rows: np.ndarray, slot: int, seeds: np.ndarray) -> np.ndarray:
        """The outcomes of random play from a slot, which is left as it is."""
        now, random = self._positions(rows, self._go_to(rows, slot)), PerRowRng(seeds)
        outcomes, left = np.zeros(len(rows)), np.arange(len(rows))
        while len(left):
            draws = random.uniform(1)[left]
            below = now.legal.cumsum(axis=1)
            step = self._step(rows[left], (below < draws * below[:, -1:]).sum(axis=1))
            now = self._positions(rows[left], step)
            outcomes[left], going = now.outcome, now.mover != OVER
            left, now = left[going], now.take(going)
        return outcomes

    def _marked(self, rows: np.ndarray) -> np.ndarray:
        marked = np.zeros(self.rows, bool)
        marked[rows] = True
        return marked

    def _go_to(self, rows: np.ndarray, slots: Any) -> Step:
        places = slots * self.rows + rows
        saved = {name: kept.take(places, axis=0) for name, kept in self._slots.items()}
        self._score[rows], self._length[rows] = saved[SAVED_SCORE], saved[SAVED_LENGTH]
        step: Step = self._source.load(rows, saved)
        return step

    def _step(self, rows: np.ndarray, actions: np.ndarray) -> Step:
        self._moves[rows, :, 0] = actions[:, None]
        step: Step = self._source.step(self._moves, self._marked(rows))
        if self._validator:
            self._validator.check(step)
        self._score += step.reward
        self._length += step.moved
        return step

    def _keep(self, rows: np.ndarray, slot: int, step: Step) -> Positions:
        own = {SAVED_SCORE: self._score[rows], SAVED_LENGTH: self._length[rows]}
        for name, values in (self._source.save(rows) | own).items():
            kept = self._slots.get(name, values[:0])
            if len(kept) <= slot * self.rows:
                more = np.zeros((2 * (slot + 1) * self.rows, *values.shape[1:]), values.dtype)
                kept = self._slots[name] = np.concatenate([kept, more[len(kept) :]])
            kept[slot * self.rows + rows] = values
        return self._positions(rows, step)

    def _positions(self, rows: np.ndarray, step: Step) -> Positions:
        mover = step.to_act[rows, 1].astype(np.int8)
        over = (step.terminated | step.truncated)[rows, mover] | (
            self._length[rows] >= self._longest
        )
        ranks = standing(self._score, step.extras)[rows]
        legal = np.ones((len(rows), self._spec.actions.choices), bool)
        return Positions(
            obs={name: part[rows, mover] for name, part in step.obs.items()},
            legal=legal if step.legal is None else step.legal[rows, mover],
            mover=np.where(over, np.int8(OVER), mover),
            outcome=(np.sign(ranks[:, 0] - ranks[:, 1]) * over).astype(np.float32),
        )

    def close(self) -> None:
        self._source.close()


def _same(one: Positions, other: Positions) -> bool:
    return all(map(np.array_equal, one.arrays(), other.arrays()))


def _check_by_play(simulator: Simulator, name: str) -> None:
    """A few random games cannot show that a game is fit for search, but they find most that are
    not. Each is first played straight through, with no copying."""
    source = simulator._source

    def straight(seed: Any, moves: list[np.ndarray], rng: Any = None) -> list[Positions]:
        source.forks = False
        seen = [simulator.start(_FIRST, seed[None])]
        while seen[-1].mover[0] != OVER and (rng or len(seen) <= len(moves)):
            if rng:
                moves.append(rng.choice(np.flatnonzero(seen[-1].legal[0]), 1))
            if not seen[-1].legal[0, moves[len(seen) - 1][0]]:
                break
            seen.append(simulator._positions(_FIRST, simulator._step(_FIRST, moves[len(seen) - 1])))
        source.forks = True
        simulator._slots.clear()
        return seen

    for number, (seed, other) in enumerate(derive(0, "check", 2 * _CHECKED_GAMES).reshape(-1, 2)):
        moves, rng = list[np.ndarray](), np.random.default_rng(number)
        seen, again = straight(seed, moves, rng), straight(other, moves)
        if len(seen) != len(again) or not all(map(_same, seen, again)):
            raise refuse_search(name, "the same moves led to different games, so it has chance")
        try:
            reason = _fault_in_copies(simulator, seed, moves, seen, rng)
        except GameError as error:
            reason = f"a deep copy of it does not play on: {error.cause.rstrip('.')}"
        if reason:
            raise refuse_search(name, reason)


def _fault_in_copies(
    simulator: Simulator, seed: Any, moves: list[np.ndarray], seen: list[Positions], rng: Any
) -> str:
    """Before each move, another is tried on a copy."""
    simulator.start(_FIRST, seed[None])
    for ply, (move, after) in enumerate(zip(moves, seen[1:], strict=True)):
        aside = rng.choice(np.flatnonzero(seen[ply].legal[0]), 1)
        tried = simulator.play(_FIRST, 0, aside, 1)
        if not _same(simulator.play(_FIRST, 0, move, 0), after):
            return "a deep copy of it does not play on as the game itself does"
        if aside == move or after.mover[0] in (OVER, seen[ply].mover[0]) or not _same(tried, after):
            continue
        for later, expected in zip(moves[ply + 1 :], seen[ply + 2 :], strict=True):
            if not _same(simulator.play(_FIRST, 1, later, 1), expected):
                return "two moves that looked alike to the other seat led to different games"
    return ""
