from dataclasses import dataclass

from playfield.algos.common.settings import (
    GREEDY_HELP,
    NORMALISE_HELP,
    EpsilonSettings,
    OptimSettings,
)
from playfield.core.settings import setting
from playfield.nets.settings import ValueNetworkSettings


@dataclass(frozen=True, kw_only=True)
class PQNSettings(ValueNetworkSettings, EpsilonSettings, OptimSettings):
    epochs: int = setting(4, "Passes over each rollout.", 1, 1000, usual="n_epochs, update_epochs")
    lam: float = setting(
        0.8, "Q(lambda)'s lambda. Lower trusts the values sooner.", 0, 1, usual="q_lambda"
    )
    normalise_reward: bool = setting(True, NORMALISE_HELP, usual="norm_reward")
    greedy: bool = setting(True, GREEDY_HELP, usual="deterministic")
