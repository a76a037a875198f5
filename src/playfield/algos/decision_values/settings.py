from dataclasses import dataclass
from typing import Literal

from playfield.algos.common.replay.settings import ReplaySettings
from playfield.core.settings import setting
from playfield.nets.settings import (
    ACTIVATION_HELP,
    DUELING_HELP,
    LAYER_NORM_HELP,
    ValueNetworkSettings,
)


@dataclass(frozen=True, kw_only=True)
class DecisionValueSettings(ValueNetworkSettings, ReplaySettings):
    activation: Literal["relu", "tanh"] = setting("relu", ACTIVATION_HELP)
    layer_norm: bool = setting(True, LAYER_NORM_HELP)
    dueling: bool = setting(True, DUELING_HELP)
    shared_reward: float = setting(
        0.0, "Add this much of the sum of all rewards to each objective's action values.", 0, 1
    )
