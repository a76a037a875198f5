"""A Learner that holds another, and fills the other seats with its present and past selves."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from playfield.algos.context import Context
from playfield.algos.self_play.independent import IndependentLearners
from playfield.algos.self_play.league import League
from playfield.arena.router import NamedPolicy
from playfield.arena.single_agent import SingleAgentWrapper, deal
from playfield.core.game import Game
from playfield.core.learner import Learner, StepReport, StoredPolicy
from playfield.core.state import Tree
from playfield.policies.loading import policy_from_state
from playfield.policies.scripted import RandomPolicy

# Each opponent costs a pass through a network at every turn, so few play at once.
_PAST_SELVES_PLAYING = 2
_REFRESHES_A_SNAPSHOT = 8


class SelfPlay:
    def __init__(self, build: Callable[[Context], Learner], context: Context) -> None:
        self._context, self._settings = context, context.game_config.settings.self_play
        self._wrappers: list[SingleAgentWrapper] = []

        def seated(seat: int | None, own: Context) -> Learner:
            return build(replace(own, seat=partial(self._seat, seat, own.seed)))

        self._inner = (
            IndependentLearners(context, seated)
            if self._settings.per_seat
            else seated(None, context)
        )
        self.spec = self._inner.spec
        self.metric_names: tuple[str, ...] = (*self._inner.metric_names, "rating", "pool")
        self._league, self._rng = League(self._settings.pool), np.random.default_rng(context.seed)
        self._steps = 0
        self._playing: list[int] = []
        """The past selves in the slots, by the step at which they joined the pool."""
        self._refresh()
        self._snapshot()

    def _seat(self, seat: int | None, seed: int, game: Game) -> SingleAgentWrapper:
        """There is no policy yet, so the very first moves before the learner's are random."""
        past = self._settings.past_share
        shares = [1 - past, *[past / _PAST_SELVES_PLAYING] * _PAST_SELVES_PLAYING]
        who = deal(shares, game.spec.copies, game.spec.seats - 1, seed)
        stand_ins = [NamedPolicy("itself", RandomPolicy(game.spec))] * len(shares)
        self._wrappers.append(
            SingleAgentWrapper(game, stand_ins, who, seed, self._settings.placing, seat)
        )
        return self._wrappers[-1]

    def _set_opponent(self, slot: int, policy: Any) -> None:
        varied = replace(policy, greedy=False, epsilon=self._settings.opponent_epsilon)
        for wrapper in self._wrappers:
            wrapper.table.substitute(slot, varied)

    def _load(self, state: Tree) -> Any:
        return policy_from_state(state, self._context.view, self._context.network)

    def _refresh(self) -> None:
        self._present = self._inner.policy()
        self._set_opponent(0, self._present)

    def _snapshot(self) -> None:
        self._league.admit(self._steps, self._present.state())
        self._playing = [self._league.draw(self._rng).steps for _ in range(_PAST_SELVES_PLAYING)]
        self._load_past_selves()
        for wrapper in self._wrappers:
            wrapper.counts[wrapper.table.who > 0] = False

    def _load_past_selves(self) -> None:
        for slot, steps in enumerate(self._playing, 1):
            self._set_opponent(slot, self._load(self._league.members[steps].policy))

    def advance(self, done: float) -> StepReport:
        advance, league = self._inner.advance(done), self._league
        results = np.sum([wrapper.results for wrapper in self._wrappers], axis=0)
        opponents = [None, *(league.members[steps] for steps in self._playing)]
        for past, (points, games) in zip(opponents, results.T.tolist(), strict=True):
            league.record(past, points, games)
        for wrapper in self._wrappers:
            wrapper.results[:] = 0
        before, self._steps = self._steps, self._steps + advance.steps
        every, often = self._settings.snapshot_every, _REFRESHES_A_SNAPSHOT
        if self._steps * often // every > before * often // every:
            self._refresh()
        if self._steps // every > before // every:
            self._snapshot()
        own = {"rating": league.rating, "pool": len(league.members)}
        return replace(advance, metrics=advance.metrics | own)

    def policy(self) -> StoredPolicy:
        return self._inner.policy()

    def state(self) -> Tree:
        return {
            "steps": self._steps,
            "league": self._league.state(),
            "present": self._present.state(),
            "playing": list(self._playing),
            "random": dict(self._rng.bit_generator.state),
            "learner": self._inner.state(),
        }

    def restore(self, state: Tree) -> str | None:
        self._steps, self._playing = int(state["steps"]), list(state["playing"])
        self._league.restore(state["league"])
        self._rng.bit_generator.state = state["random"]
        self._present = self._load(state["present"])
        self._set_opponent(0, self._present)
        self._load_past_selves()
        return self._inner.restore(state["learner"])

    def close(self) -> None:
        self._inner.close()
