from dataclasses import dataclass
from typing import Literal

from playfield.algos.common.settings import GAMMA_HELP, GREEDY_HELP, EpsilonSettings
from playfield.core.settings import setting
from playfield.nets.settings import BINS_HELP


@dataclass(frozen=True, kw_only=True)
class QTableSettings(EpsilonSettings):
    lr: float = setting(
        0.3, "How far a value moves towards its target.", 0, 1, usual="learning_rate"
    )
    schedule: Literal["linear", "constant"] = setting(
        "linear", "linear takes the rate down to 0.", usual="anneal_lr"
    )
    gamma: float = setting(0.99, GAMMA_HELP, 0, 1)
    initial: float = setting(0.0, "The value of an untried action. Higher explores more.")
    max_states: int = setting(
        1_000_000, "The table's size. States met after it is full are not learned.", 1, 10**10
    )
    bins: int = setting(5, BINS_HELP, 2, 1000)
    rollout: int = setting(32, "Steps that each copy plays between two reports.", 1, 10**6)
    greedy: bool = setting(True, GREEDY_HELP, usual="deterministic")

    def threads(self, cores: int, images: bool) -> int:
        return 1
