"""The one loop that plays whole games. Evaluation, video, matches and races consume it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from playfield.arena.router import Fault, NamedPolicy, PolicyRouter
from playfield.core.game import Arrays, Game, GameSpec, Step
from playfield.core.seeding import PerRowRng, branch, derive
from playfield.policies.route import Route

_OPENINGS = 64
"""Random moves go on until the game could have begun in this many ways."""


@dataclass(frozen=True)
class PlayStep:
    step: Step
    first_game: int
    """Copy i is playing game number `first_game + i`."""
    playing: np.ndarray
    """[N], the copies whose game this step belongs to."""
    faults: Sequence[Fault] = ()
    moves: np.ndarray | None = None
    """[N, P, width], as just played by the seats in `movers` [N, P]."""
    movers: np.ndarray | None = None
    policy_extras: Arrays = field(default_factory=dict)


@dataclass(frozen=True)
class Openings:
    """Random legal moves that start each game, before any agent is asked."""

    seeds: np.ndarray  # [games]
    most_steps: np.ndarray  # [games]


class _Opener:
    def __init__(self, spec: GameSpec, openings: Openings, numbers: np.ndarray) -> None:
        self._layout, self._random = spec.actions, PerRowRng(openings.seeds[numbers])
        self._left, self._ways = openings.most_steps[numbers], np.ones(len(numbers))

    def act(self, step: Step, playing: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """Fill `moves` in the copies that are still in their opening, and return those."""
        layout, opening = self._layout, playing & (self._left > 0) & (self._ways < _OPENINGS)
        self._left = self._left - 1
        for seat in np.flatnonzero(step.to_act[opening].any(axis=0)):
            rows = opening & step.to_act[:, seat]
            legal = None if step.legal is None else step.legal[:, seat]
            moves[rows, seat] = layout.random(self._random, legal, rows)[rows]
            options = layout.sizes
            if legal is not None:
                options = np.add.reduceat(legal[rows], layout.offsets, axis=1, dtype=int)
            self._ways[rows] *= np.inf if len(layout.low) else options.prod(axis=-1, dtype=float)
        return np.asarray(opening)


def play(
    game: Game,
    agents: Sequence[NamedPolicy],
    lineups: np.ndarray,
    seed: int,
    levels: np.ndarray | int = 0,
    openings: Openings | None = None,
) -> Iterator[PlayStep]:
    """Yield every reset and step of some whole games. `lineups` [games, P] is the agent in each
    seat, and `levels` is one index, or one for each game.

    Each copy plays one game a round, so short games are not over-counted. Game k follows from
    `seed` and k alone, however many copies there are.
    """
    spec, games = game.spec, len(lineups)
    all_seeds = derive(seed, "evaluation games", games + spec.copies)
    if isinstance(route := agents[0].policy, Route):
        all_seeds[:] = derive(route.seed, "evaluation games", 1)
    moves = np.zeros((spec.copies, spec.seats, spec.actions.width), spec.actions.dtype)
    for first in range(0, games, spec.copies):
        numbers = np.arange(first, first + spec.copies)
        seeds, playing, numbers = all_seeds[numbers], numbers < games, numbers % games
        own_seeds = [branch(seeds, f"policy{seat or ''}") for seat in range(spec.seats)]
        table = PolicyRouter(game, agents, lineups[numbers], np.column_stack(own_seeds))
        starting = playing | (not spec.independent)
        step = game.reset(starting, seeds, np.broadcast_to(levels, games)[numbers])
        if step.closed.all():
            return
        yield PlayStep(step, first, playing)
        opener = openings and _Opener(spec, openings, numbers)
        while playing.any():
            table.act(
                step, playing & ~opener.act(step, playing, moves) if opener else playing, moves
            )
            movers, step = step.to_act, game.step(moves, playing)
            table.note(step)
            faults, table.faults = table.faults, []
            yield PlayStep(step, first, playing, faults, moves, movers, table.policy_extras)
            playing = playing & ~(step.ended | step.closed)
