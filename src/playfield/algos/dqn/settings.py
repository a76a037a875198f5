from dataclasses import dataclass

from playfield.algos.common.replay.settings import PRIORITISED_HELP, QLearningSettings
from playfield.algos.common.settings import GREEDY_HELP, NORMALISE_HELP
from playfield.core.settings import setting
from playfield.nets.settings import (
    DISTRIBUTIONAL_HELP,
    DUELING_HELP,
    NOISY_HELP,
    QNetworkSettings,
)

_SWITCHES = ("double", "dueling", "prioritised", "distributional", "noisy")
_DOUBLE_HELP = "The network picks the next action, and the target network values it."


@dataclass(frozen=True, kw_only=True)
class DQNSettings(QNetworkSettings, QLearningSettings):
    double: bool = setting(False, _DOUBLE_HELP, usual="double_q")
    gap: float = setting(
        0.0,
        "Widen the best action's lead 1 / (1 - gap) times, so that noise seldom hides it.",
        0,
        0.99,
        usual="advantage learning",
    )
    huber: bool = setting(False, "Count errors beyond 1 by their size, not their square.")
    normalise_reward: bool = setting(True, NORMALISE_HELP, usual="norm_reward")
    greedy: bool = setting(True, GREEDY_HELP, usual="deterministic")

    @property
    def summary(self) -> str:
        """Which of Rainbow's six switches are on."""
        on = [name for name in _SWITCHES if getattr(self, name)]
        return ", ".join(on + [f"{self.n_step}-step"] * (self.n_step > 1)) or "no switch on"


@dataclass(frozen=True, kw_only=True)
class RainbowSettings(DQNSettings):
    double: bool = setting(True, _DOUBLE_HELP, usual="double_q")
    dueling: bool = setting(True, DUELING_HELP)
    prioritised: bool = setting(True, PRIORITISED_HELP)
    distributional: bool = setting(True, DISTRIBUTIONAL_HELP, usual="C51")
    noisy: bool = setting(True, NOISY_HELP)
