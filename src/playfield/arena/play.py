"""The one loop that plays whole games. Evaluation, video, matches and races consume it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from playfield.arena.table import Contestant, Fault, Table
from playfield.core.game import Arrays, Game, Step
from playfield.core.seeding import branch, derive


@dataclass(frozen=True)
class Moment:
    step: Step
    first_game: int
    """Copy i is playing game number `first_game + i`."""
    faults: Sequence[Fault] = ()
    moves: np.ndarray | None = None
    """[N, P, width], as just played by the seats in `movers` [N, P]."""
    movers: np.ndarray | None = None
    thoughts: Arrays = field(default_factory=dict)


def play(
    game: Game,
    agents: Sequence[Contestant],
    lineups: np.ndarray,
    seed: int,
    levels: np.ndarray | int = 0,
) -> Iterator[Moment]:
    """Yield every reset and step of some whole games. `lineups` [games, P] is the agent in each
    seat, and `levels` is one index, or one for each game.

    Each copy plays one game a round, so short games are not over-counted. Game k follows from
    `seed` and k alone, however many copies there are.
    """
    spec, games = game.spec, len(lineups)
    all_seeds = derive(seed, "evaluation games", games + spec.copies)
    moves = np.zeros((spec.copies, spec.seats, spec.actions.width), spec.actions.dtype)
    for first in range(0, games, spec.copies):
        numbers = np.arange(first, first + spec.copies)
        seeds, playing, numbers = all_seeds[numbers], numbers < games, numbers % games
        own_seeds = [branch(seeds, f"policy{seat or ''}") for seat in range(spec.seats)]
        table = Table(game, agents, lineups[numbers], np.column_stack(own_seeds))
        starting = playing | (not spec.independent)
        step = game.reset(starting, seeds, np.broadcast_to(levels, games)[numbers])
        if step.closed.all():
            return
        yield Moment(step, first)
        while playing.any():
            table.act(step, playing, moves)
            movers, step = step.to_act, game.step(moves, playing)
            table.note(step)
            playing = playing & ~(step.ended | step.closed)
            faults, table.faults = table.faults, []
            yield Moment(step, first, faults, moves, movers, table.thoughts)
