"""Each learner's name, settings and class. This module imports without torch."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from playfield.algos.alphazero.settings import AlphaZeroSettings
from playfield.algos.clone.settings import CloneSettings
from playfield.algos.decision_values.settings import DecisionValueSettings
from playfield.algos.dqn.settings import DQNSettings, RainbowSettings
from playfield.algos.evolution.settings import ESSettings, GASettings, NoveltySettings
from playfield.algos.go_explore.settings import GoExploreSettings
from playfield.algos.jerk.settings import JerkSettings
from playfield.algos.level_generator.settings import LevelGeneratorSettings
from playfield.algos.ppo.settings import PPOSettings
from playfield.algos.pqn.settings import PQNSettings
from playfield.algos.qtable.settings import QTableSettings
from playfield.algos.sac.settings import SACSettings
from playfield.algos.tamer.settings import TamerSettings
from playfield.core.errors import BadInputError, did_you_mean

if TYPE_CHECKING:
    from playfield.algos.context import Context
    from playfield.core.learner import Learner


class AlgoSettings(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def threads(self, cores: int, images: bool) -> int:
        """How many of the cores learn."""


@dataclass(frozen=True)
class Algo:
    summary: str
    settings: type[Any]
    """A frozen dataclass that is an `AlgoSettings`."""
    learner: str | Callable[[Any, "Context"], "Learner"]
    """Called with the settings and a Context. Text is module:name under this package."""
    kinds: tuple[str, ...] = ()
    """Tags by which a preset can address it together with its relatives."""
    keeps_objectives: bool = False
    """Otherwise it learns from their weighted sum."""
    fills_seats: bool = False
    """Otherwise, in a game with several seats, it gets opponents or self-play."""
    takes_demos: bool = False
    ranges: dict[str, Any] = field(default_factory=dict)
    """What `sweep --trials` varies: a list of choices, or a span, which is searched on a log scale
    unless it starts at 0."""

    def build(self, settings: AlgoSettings, context: "Context") -> "Learner":
        if callable(self.learner):
            return self.learner(settings, context)
        module, _, name = f"{__package__}.{self.learner}".partition(":")
        learner: Learner = getattr(importlib.import_module(module), name)(settings, context)
        return learner


_VALUES, _REPLAY = ("gradient", "values"), ("gradient", "values", "replay", "off-policy")
_Q_LEARNING = (*_REPLAY, "q-learning")
EVOLUTION = "evolution"
_STRATEGIES, _NOVELTY = (EVOLUTION, "es"), (EVOLUTION, "es", "novelty")

_DISCOUNTS = [0.95, 0.98, 0.99, 0.995]
_OF_GRADIENTS: dict[str, Any] = {"lr": (1e-4, 1e-2), "gamma": _DISCOUNTS}
_OF_EPSILON = {"explore": (0.05, 0.5), "epsilon_end": (0.005, 0.2)}
_OF_REPLAY = _OF_GRADIENTS | {"n_step": [1, 3, 5], "target_every": [256, 1000, 4000]}
_OF_PPO = _OF_GRADIENTS | {
    "lam": [0.8, 0.9, 0.95, 0.98],
    "entropy": (1e-4, 0.1),
    "clip": [0.1, 0.2, 0.3],
    "epochs": [1, 2, 4, 8],
}
_OF_ES = {"lr": (0.003, 0.1), "sigma": (0.005, 0.2), "population": [64, 128, 256, 512]}

DEFAULT_ALGO = "ppo"
ALGOS = {
    "ppo": Algo(
        "proximal policy optimisation",
        PPOSettings,
        "ppo.learner:PPO",
        ("gradient",),
        takes_demos=True,
        ranges=_OF_PPO,
    ),
    "pqn": Algo(
        "Q(lambda) with no replay or target network",
        PQNSettings,
        "pqn.learner:PQN",
        _VALUES,
        ranges=_OF_GRADIENTS | _OF_EPSILON | {"lam": (0, 0.95)},
    ),
    "dqn": Algo(
        "deep Q-learning from replay",
        DQNSettings,
        "dqn.learner:dqn",
        _Q_LEARNING,
        takes_demos=True,
        ranges=_OF_REPLAY | _OF_EPSILON,
    ),
    "rainbow": Algo(
        "dqn with all six of its additions on",
        RainbowSettings,
        "dqn.learner:dqn",
        _Q_LEARNING,
        takes_demos=True,
        ranges=_OF_REPLAY | {"noise": (0.1, 1)},
    ),
    "sac": Algo(
        "soft actor-critic, for continuous actions",
        SACSettings,
        "sac.learner:SAC",
        ("gradient", "off-policy"),
        takes_demos=True,
        ranges=_OF_GRADIENTS | {"n_step": [1, 3, 5], "update_every": [2, 4, 8, 16]},
    ),
    "alphazero": Algo(
        "self-play with tree search, for board games",
        AlphaZeroSettings,
        "alphazero.learner:AlphaZero",
        fills_seats=True,
        ranges={"lr": (3e-4, 1e-2), "simulations": [16, 32, 64], "reuse": [2, 4, 8]},
    ),
    "clone": Algo(
        "imitates --demos, or a --teacher",
        CloneSettings,
        "clone.learner:Clone",
        ("gradient",),
        takes_demos=True,
        ranges={"lr": (1e-4, 1e-2), "reuse": [4, 16, 64], "decay": (0.001, 0.3)},
    ),
    "go-explore": Algo(
        "finds one route to far-away rewards, by returning to saved states",
        GoExploreSettings,
        "go_explore.learner:GoExplore",
        fills_seats=True,
        ranges={"hold": [2, 5, 10, 20], "shades": [4, 8, 16], "greed": (0, 1)},
    ),
    "qtable": Algo(
        "a table of action values",
        QTableSettings,
        "qtable.learner:QTable",
        ranges=_OF_EPSILON | {"lr": (0.01, 1), "gamma": _DISCOUNTS},
    ),
    "decision-values": Algo(
        "a network for each objective, with priorities that change after training",
        DecisionValueSettings,
        "decision_values.learner:decision_values",
        _REPLAY,
        keeps_objectives=True,
        ranges=_OF_REPLAY,
    ),
    "es": Algo(
        "evolution strategies", ESSettings, "evolution.learner:es", _STRATEGIES, ranges=_OF_ES
    ),
    "ga": Algo(
        "a genetic algorithm",
        GASettings,
        "evolution.learner:ga",
        (EVOLUTION,),
        ranges={"sigma": (0.001, 0.1), "parents": [5, 10, 20, 50]},
    ),
    "ns-es": Algo(
        "evolution strategies that seek only novelty",
        NoveltySettings,
        "evolution.learner:ns_es",
        _NOVELTY,
        ranges=_OF_ES,
    ),
    "nsr-es": Algo(
        "the same, seeking novelty and reward alike",
        NoveltySettings,
        "evolution.learner:nsr_es",
        _NOVELTY,
        ranges=_OF_ES,
    ),
    "jerk": Algo(
        "for a pad: run right, jump at random, and replay what worked",
        JerkSettings,
        "jerk.learner:Jerk",
        ranges={
            "replay": (0, 0.75),
            "jump": (0.02, 0.5),
            "run_steps": [25, 50, 100],
            "back_steps": [20, 70, 200],
        },
    ),
    "tamer": Algo(
        "learns from a coach, in `playfield teach`",
        TamerSettings,
        "tamer.learner:Tamer",
        fills_seats=True,
        ranges={"lr": (1e-4, 1e-2)},
    ),
    "level-generator": Algo(
        "for racing: drivers, then tracks that each car wins half the time",
        LevelGeneratorSettings,
        "level_generator.learner:LevelGenerator",
        ("gradient", "ppo"),
        fills_seats=True,
        ranges=_OF_PPO,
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
