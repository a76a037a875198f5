"""A scripted stand-in for a person."""

import numpy as np

from playfield.arena.router import NamedPolicy, PolicyRouter
from playfield.core.game import Game, Step
from playfield.core.seeding import PerRowRng, derive
from playfield.core.state import Tree

_SIGNALS_A_SECOND = 1.5
_DELAY_SECONDS = (0.3, 1.5)


class ScriptedCoach:
    """Now and then, and late, it says whether a decision was the one that its expert would make."""

    scripted = True

    def __init__(self, expert: NamedPolicy, pace: float, seed: int) -> None:
        self._expert, self._sticky_rng = expert, _SIGNALS_A_SECOND / pace
        self._random = PerRowRng(derive(seed, "coach", 1))
        self._table: PolicyRouter | None = None
        self._coming: list[list[float]] = []

    def judge(self, game: Game, before: Step, action: np.ndarray, clock: float) -> None:
        self._table = self._table or PolicyRouter(
            game, [self._expert], np.zeros((1, 1), int), np.zeros((1, 1), int)
        )
        self._table.act(before, np.ones(1, bool), wanted := np.zeros_like(action))
        if self._table.faults:
            raise self._table.faults[0].failure()
        whether, lateness = self._random.uniform(2)[0].tolist()
        if whether < self._sticky_rng:
            heard = clock + float(np.interp(lateness, (0, 1), _DELAY_SECONDS))
            self._coming.append([heard, 1 if np.allclose(action, wanted) else -1])

    def watch(self, game: Game, step: Step, values: np.ndarray, clock: float) -> list[int]:
        if self._table:
            self._table.note(step)
        arrived = [int(signal) for heard, signal in self._coming if heard <= clock]
        self._coming = [entry for entry in self._coming if entry[0] > clock]
        return arrived

    def state(self) -> Tree:
        return {"random": self._random.counters.copy(), "coming": list(self._coming)}

    def restore(self, state: Tree) -> None:
        if state:  # a person may have begun the run
            self._random.counters[:], self._coming = state["random"], list(state["coming"])
