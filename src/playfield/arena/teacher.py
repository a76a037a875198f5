"""An agent that says what it would do wherever a pupil is to move, and never plays itself."""

import numpy as np

from playfield.arena.router import NamedPolicy, PolicyRouter
from playfield.core.game import Game, Step
from playfield.core.seeding import derive
from playfield.core.state import Tree
from playfield.games.transforms.base import Transform


class Teacher(Transform):
    """It goes inside every training aid, so that it sees the game as an evaluation would."""

    def __init__(self, inner: Game, agent: NamedPolicy, seed: int) -> None:
        super().__init__(inner)
        copies, layout = self.spec.copies, self.spec.actions
        seeds = derive(seed, "teacher", copies)[:, None]
        self._router = PolicyRouter(inner, [agent], np.zeros((copies, 1), int), seeds)
        moves = np.zeros((copies, self.spec.seats, layout.width), layout.dtype)
        self._moves, self._copies = self.remember("moves", moves), np.arange(copies)
        self._to_act = self.remember("to_act", np.zeros(copies, bool))
        self.seat = np.zeros(copies, np.int64)
        """The pupil's, in each copy. Whoever fills the other seats puts its own array here."""

    @property
    def labels(self) -> np.ndarray:
        """The teacher's latest choices, [N, width]."""
        return np.asarray(self._moves[self._copies, self.seat])

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        self._router.overrule(actions, active & self._to_act)
        return super().step(actions, active)

    def after(self, step: Step) -> Step:
        self._router.seats[:, 0] = self.seat
        self._to_act[:] = step.to_act[self._copies, self.seat]
        self._router.note(step)
        self._router.act(step, (step.moved | step.fresh) & ~step.ended, self._moves)
        if self._router.faults:
            raise self._router.faults[0].failure()
        return step

    def state(self) -> Tree:
        return super().state() | {"router": self._router.state()}

    def restore(self, state: Tree) -> None:
        super().restore(state)
        self._router.restore(state["router"])
