"""A learner for each seat, advanced in turn."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np

from playfield.algos.context import Context
from playfield.core.learner import Learner, StepReport
from playfield.core.seeding import derive
from playfield.core.state import Tree, rename_chunks
from playfield.policies.by_seat import BySeat, share_of


class IndependentLearners:
    def __init__(self, context: Context, build: Callable[[int, Context], Learner]) -> None:
        """build(seat, context) gives that seat's learner."""
        self._members: list[Learner] = []
        seeds, init = derive(context.seed, "seats", context.game_info.spec.seats) >> 1, context.init
        with ExitStack() as stack:
            for seat, seed in enumerate(seeds.tolist()):
                own = replace(context, seed=seed, init=init and (share_of(init, seat) or init))
                self._members.append(stack.enter_context(closing(build(seat, own))))
            self._held = stack.pop_all()
        self.spec, self.metric_names = self._members[0].spec, self._members[0].metric_names

    def advance(self, done: float) -> StepReport:
        return together([member.advance(done) for member in self._members])

    def policy(self) -> BySeat:
        return BySeat(tuple(member.policy() for member in self._members))

    def state(self) -> Tree:
        states = [member.state() for member in self._members]
        return {"seats": [rename_chunks(state, f"seat{i}-") for i, state in enumerate(states)]}

    def restore(self, state: Tree) -> str | None:
        reasons = [m.restore(own) for m, own in zip(self._members, state["seats"], strict=True)]
        return next(filter(None, reasons), None)

    def close(self) -> None:
        self._held.close()


def together(advances: Sequence[StepReport]) -> StepReport:
    starts = np.cumsum([0, *(advance.steps for advance in advances)]).tolist()
    metrics = {}
    for name in dict.fromkeys(name for advance in advances for name in advance.metrics):
        values = [advance.metrics[name] for advance in advances if name in advance.metrics]
        metrics[name] = sum(values) / (1 if name.endswith("_seconds") else len(values))
    return StepReport(
        steps=starts[-1],
        frames=sum(advance.frames for advance in advances),
        finished=[
            (start + offset, games)
            for start, advance in zip(starts, advances, strict=False)
            for offset, games in advance.finished
        ],
        metrics=metrics,
    )
