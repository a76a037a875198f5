from dataclasses import dataclass
from typing import Literal

from playfield.algos.common.settings import (
    GREEDY_HELP,
    NORMALISE_HELP,
    EpsilonSettings,
    OptimSettings,
)
from playfield.core.settings import setting
from playfield.nets.settings import ACTIVATION_HELP, LAYER_NORM_HELP, ValueNetworkSettings


@dataclass(frozen=True, kw_only=True)
class PQNSettings(ValueNetworkSettings, EpsilonSettings, OptimSettings):
    activation: Literal["relu", "tanh"] = setting("relu", ACTIVATION_HELP)
    layer_norm: bool = setting(True, LAYER_NORM_HELP)
    epochs: int = setting(4, "Passes over each rollout.", 1, 1000)
    lam: float = setting(0.8, "Q(lambda)'s lambda. Lower trusts the values sooner.", 0, 1)
    normalise_reward: bool = setting(True, NORMALISE_HELP)
    greedy: bool = setting(True, GREEDY_HELP)
