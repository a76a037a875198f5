"""A person at the window, as a Coach."""

import numpy as np

from playfield.core.game import Game, Step
from playfield.core.policy import StopPlaying
from playfield.core.state import Tree
from playfield.ui.viewer import Viewer, action_name, bars_for

KEYS = {"Up": "good", "Down": "bad"}


class Person:
    scripted = False

    def __init__(self, viewer: Viewer, names: tuple[str, ...]) -> None:
        self._viewer, self._names = viewer, names
        self._action, self._counts = "-", {"up": 0, "down": 0}
        self.has_left = False

    def judge(self, game: Game, before: Step, action: np.ndarray, clock: float) -> None:
        self._action = action_name(game.spec, action[0, 0])

    def watch(self, game: Game, step: Step, values: np.ndarray, clock: float) -> list[int]:
        facts = {"score": f"{step.extras['score'][0]:,.6g}", "action": self._action}
        facts |= {"good": str(self._counts["up"]), "bad": str(self._counts["down"])}
        try:
            self._viewer.show(game.render(0), facts, bars_for({"values": values}, self._names, ()))
        except StopPlaying:  # the learner finishes its step, so that it can be saved
            self.has_left = True
        pressed = self._viewer.window.take("up", "down")
        for key in pressed:
            self._counts[key] += 1
        return [1 if key == "up" else -1 for key in pressed]

    def state(self) -> Tree:
        return {}

    def restore(self, state: Tree) -> None:
        pass
