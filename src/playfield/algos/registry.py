"""Each learner's name, settings and class. This module imports without torch."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from playfield.algos.decision_values.settings import DecisionValueSettings
from playfield.algos.dqn.settings import DQNSettings, RainbowSettings
from playfield.algos.evolution.settings import ESSettings, GASettings, NoveltySettings
from playfield.algos.jerk.settings import JerkSettings
from playfield.algos.level_generator.settings import LevelGeneratorSettings
from playfield.algos.ppo.settings import PPOSettings
from playfield.algos.pqn.settings import PQNSettings
from playfield.algos.qtable.settings import QTableSettings
from playfield.algos.tamer.settings import TamerSettings
from playfield.core.errors import BadInputError, did_you_mean

if TYPE_CHECKING:
    from playfield.algos.context import Context
    from playfield.core.learner import Learner


@dataclass(frozen=True)
class Algo:
    summary: str
    settings: Any
    """A frozen dataclass of settings, with a method `threads(cores, images)`."""
    learner: str | Callable[[Any, "Context"], "Learner"]
    """Called with the settings and a Context. Text is module:name under this package."""
    kinds: tuple[str, ...] = ()
    """Tags by which a preset can address it together with its relatives."""
    keeps_objectives: bool = False
    """Otherwise it learns from their weighted sum."""
    fills_seats: bool = False
    """Otherwise, in a game with several seats, it gets opponents or self-play."""

    def build(self, settings: Any, context: "Context") -> "Learner":
        if callable(self.learner):
            return self.learner(settings, context)
        module, _, name = f"{__package__}.{self.learner}".partition(":")
        learner: Learner = getattr(importlib.import_module(module), name)(settings, context)
        return learner


_VALUES, _REPLAY = ("gradient", "values"), ("gradient", "values", "replay")
_Q_LEARNING = (*_REPLAY, "q-learning")
EVOLUTION = "evolution"
_STRATEGIES, _NOVELTY = (EVOLUTION, "es"), (EVOLUTION, "es", "novelty")

DEFAULT_ALGO = "ppo"
ALGOS = {
    "ppo": Algo("proximal policy optimisation", PPOSettings, "ppo.learner:PPO", ("gradient",)),
    "pqn": Algo(
        "Q(lambda) with no replay or target network", PQNSettings, "pqn.learner:PQN", _VALUES
    ),
    "dqn": Algo("deep Q-learning from replay", DQNSettings, "dqn.learner:dqn", _Q_LEARNING),
    "rainbow": Algo(
        "dqn with all six of its additions on", RainbowSettings, "dqn.learner:dqn", _Q_LEARNING
    ),
    "qtable": Algo("a table of action values", QTableSettings, "qtable.learner:QTable"),
    "decision-values": Algo(
        "a network for each objective, with priorities that change after training",
        DecisionValueSettings,
        "decision_values.learner:decision_values",
        _REPLAY,
        keeps_objectives=True,
    ),
    "es": Algo("evolution strategies", ESSettings, "evolution.learner:es", _STRATEGIES),
    "ga": Algo("a genetic algorithm", GASettings, "evolution.learner:ga", (EVOLUTION,)),
    "ns-es": Algo(
        "evolution strategies that seek only novelty",
        NoveltySettings,
        "evolution.learner:ns_es",
        _NOVELTY,
    ),
    "nsr-es": Algo(
        "the same, seeking novelty and reward alike",
        NoveltySettings,
        "evolution.learner:nsr_es",
        _NOVELTY,
    ),
    "jerk": Algo(
        "for a pad: run right, jump at random, and replay what worked",
        JerkSettings,
        "jerk.learner:Jerk",
    ),
    "tamer": Algo(
        "learns from a coach, in `playfield teach`",
        TamerSettings,
        "tamer.learner:Tamer",
        fills_seats=True,
    ),
    "level-generator": Algo(
        "for racing: drivers, then tracks that each car wins half the time",
        LevelGeneratorSettings,
        "level_generator.learner:LevelGenerator",
        ("gradient", "ppo"),
        fills_seats=True,
    ),
}


def look_up_algo(name: object) -> str:
    key = str(name).strip().lower().replace("_", "-")
    if key not in ALGOS:
        raise BadInputError(
            f"There is no learner '{name}'.{did_you_mean(key, ALGOS)} "
            f"--algo takes {', '.join(ALGOS)}."
        )
    return key
