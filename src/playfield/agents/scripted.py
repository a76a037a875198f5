"""Agents that need no training."""

from collections.abc import Callable

from playfield.core.game import GameSpec
from playfield.core.policy import Decision, Policy, Sight


class RandomPolicy:
    """Chooses uniformly among the legal actions."""

    def __init__(self, spec: GameSpec) -> None:
        self._actions = spec.actions

    def start(self, rows: int) -> None:
        return None

    def act(self, sight: Sight, memory: None) -> Decision:
        return Decision(self._actions.random(sight.random, sight.legal, sight.playing), None)


SCRIPTED: dict[str, Callable[[GameSpec], Policy]] = {"random": RandomPolicy}
