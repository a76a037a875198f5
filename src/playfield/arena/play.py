"""The one loop that plays whole games. Evaluation and video consume it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from playfield.core.game import Game, Step
from playfield.core.policy import Policy, Sight
from playfield.core.seeding import Streams, branch, derive


@dataclass(frozen=True)
class Moment:
    step: Step
    first_game: int
    """Copy i is playing game number `first_game + i`."""


def play(game: Game, policy: Policy, games: int, seed: int, level: int = 0) -> Iterator[Moment]:
    """Yield every reset and step of `games` whole games.

    Each copy plays one game a round, so short games are not over-counted. Game k follows from
    `seed` and k alone, however many copies there are.
    """
    copies = game.spec.copies
    all_seeds = derive(seed, "evaluation games", games + copies)
    memory = policy.start(copies)
    for first in range(0, games, copies):
        seeds, playing = all_seeds[first : first + copies], np.arange(copies) < games - first
        random = Streams(branch(seeds, "policy"))
        starting = playing | (not game.spec.independent)
        step = game.reset(starting, seeds, np.full(copies, level))
        yield Moment(step, first)
        while playing.any():
            sight = Sight(
                obs={name: part[:, 0] for name, part in step.obs.items()},
                legal=None if step.legal is None else step.legal[:, 0],
                fresh=step.fresh,
                playing=playing,
                reward=step.extras["raw_reward"],
                random=random,
            )
            decision = policy.act(sight, memory)
            memory = decision.memory
            step = game.step(decision.actions[:, None], playing)
            playing = playing & ~step.ended
            yield Moment(step, first)
