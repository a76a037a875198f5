from dataclasses import dataclass

from playfield.algos.common.replay.settings import QLearningSettings
from playfield.core.settings import setting
from playfield.nets.settings import (
    DUELING_HELP,
    ValueNetworkSettings,
)


@dataclass(frozen=True, kw_only=True)
class DecisionValueSettings(ValueNetworkSettings, QLearningSettings):
    dueling: bool = setting(True, DUELING_HELP)
    shared_reward: float = setting(
        0.0, "Add this much of the sum of all rewards to each objective's action values.", 0, 1
    )
