"""Each learner's name, settings and class. This module imports without torch."""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from playfield.algos.ppo.settings import PPOSettings
from playfield.core.errors import BadInputError, did_you_mean

if TYPE_CHECKING:
    from playfield.algos.context import Context
    from playfield.core.learner import Learner


@dataclass(frozen=True)
class Algo:
    summary: str
    settings: Any
    """A frozen dataclass of settings, with a method `threads(cores, pictures)`."""
    learner: str
    """module:Class, built from the settings and a Context."""

    def build(self, settings: Any, context: "Context") -> "Learner":
        module, _, name = self.learner.partition(":")
        learner: Learner = getattr(importlib.import_module(module), name)(settings, context)
        return learner


DEFAULT_ALGO = "ppo"
ALGOS = {
    "ppo": Algo("proximal policy optimisation", PPOSettings, "playfield.algos.ppo.learner:PPO"),
}


def look_up_algo(name: object) -> str:
    key = str(name).strip().lower()
    if key not in ALGOS:
        raise BadInputError(
            f"There is no learner '{name}'.{did_you_mean(key, ALGOS)} "
            f"--algo takes {', '.join(ALGOS)}."
        )
    return key
