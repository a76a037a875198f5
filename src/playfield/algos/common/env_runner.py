"""A learner's place at its game: what it sees now, and what has happened since it last asked."""

import numpy as np

from playfield.core.errors import CannotRestoreError
from playfield.core.flags import all_set
from playfield.core.game import Arrays, EpisodeResults, Step
from playfield.core.learner import StepReport
from playfield.core.state import Tree, snapshot
from playfield.games.transforms.auto_reset import AutoReset


class EnvRunner:
    def __init__(self, game: AutoReset) -> None:
        self.game, self.spec = game, game.spec
        self._finished: list[tuple[int, EpisodeResults]] = []
        self._steps = self._frames = 0
        self.restarted = False
        """Whether the last `restore` had to begin new games."""
        self.start_games()

    def start_games(self) -> None:
        self._look_at(self.game.start())

    def _look_at(self, step: Step) -> None:
        self._closed, self._running = all_set(step.closed), step.extras["score"].item(0)
        self.obs = first_seat(step.obs)
        self.legal = None if step.legal is None else step.legal[:, 0]
        self.fresh = step.fresh

    def step(self, actions: np.ndarray) -> Step:
        step = self.game.step(actions[:, None], self.game.everyone)
        self._steps += int(np.count_nonzero(step.moved))
        self._frames += int(step.frames.sum())
        if step.finished:
            self._finished.append((self._steps, step.finished))
        self._look_at(step)
        return step

    @property
    def steps(self) -> int:
        """Since the last report."""
        return self._steps

    def report(self, metrics: dict[str, float]) -> StepReport:
        advance = StepReport(
            steps=self._steps,
            frames=self._frames,
            finished=self._finished,
            metrics=metrics,
            closed=self._closed,
            running=self._running,
        )
        self._steps, self._frames, self._finished = 0, 0, []
        return advance

    def state(self) -> Tree:
        facts = {"fresh": self.fresh} | ({} if self.legal is None else {"legal": self.legal})
        return {"obs": snapshot(self.obs), "facts": snapshot(facts), "game": self.game.state()}

    def restore(self, state: Tree) -> str | None:
        """If the game cannot be put back, new games begin, and the reason is returned."""
        facts, self.restarted = state["facts"], False
        self.obs = {name: state["obs"][name].reshape(a.shape) for name, a in self.obs.items()}
        self.fresh = facts["fresh"].reshape(self.fresh.shape)
        try:
            if ("legal" in facts) != (self.legal is not None):
                raise CannotRestoreError("the game's action mask has come or gone")
            if self.legal is not None:
                self.legal = facts["legal"].reshape(self.legal.shape)
            self.game.restore(state["game"])
        except CannotRestoreError as reason:
            self.start_games()
            self.restarted = True
            return f"{reason}, so new games begin"
        return None


def first_seat(arrays: Arrays) -> Arrays:
    return {name: array[:, 0] for name, array in arrays.items()}


def final_observation(step: Step) -> tuple[Arrays, np.ndarray | None]:
    """The observation and the mask that a step led to, before any restart."""
    legal = step.legal if step.final_obs is None else step.final_legal
    return first_seat(step.final_obs or step.obs), None if legal is None else legal[:, 0]
