from dataclasses import dataclass
from typing import Literal

from playfield.core.errors import BadInputError
from playfield.core.settings import setting
from playfield.nets.settings import VIRTUAL_BATCH_HELP, FlatNetworkSettings

_SIGMA_HELP = "The deviation of the noise on the weights."
_TRIALS_HELP = "Games that judge each candidate for the saved agent."


@dataclass(frozen=True, kw_only=True)
class EvolutionSettings(FlatNetworkSettings):
    population: int = setting(256, "Members in each generation.", 2, 10**6, usual="popsize")
    games: int = setting(0, "Games for each member. 0 is one on each level, up to 4.", 0, 10**4)
    cutoff: int = setting(5000, "A member's game ends after this many steps.", 1, 10**9)

    def threads(self, cores: int, images: bool) -> int:
        return 1


@dataclass(frozen=True, kw_only=True)
class ESSettings(EvolutionSettings):
    sigma: float = setting(0.02, _SIGMA_HELP, 1e-9, 1000, usual="noise_std")
    lr: float = setting(0.01, "Adam's learning rate.", 0, 10**9, usual="learning_rate")
    decay: float = setting(0.005, "Weight decay.", 0, 100, usual="weight_decay")
    trials: int = setting(5, _TRIALS_HELP, 1, 10**4)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.population % 2:
            raise BadInputError("Members come in mirrored pairs. Make --algo.population even.")


@dataclass(frozen=True, kw_only=True)
class NoveltySettings(ESSettings):
    agents: int = setting(3, "Agents that take turns to evolve.", 1, 1000)
    turns: Literal["novelty", "round-robin"] = setting("novelty", "How the next one is chosen.")
    neighbours: int = setting(10, "Novelty is the mean distance to this many nearest.", 1, 10**4)
    archive: int = setting(1000, "Behaviours remembered. The oldest makes way.", 1, 10**6)
    ram_every: int = setting(16, "On Atari, a behaviour is the RAM every N steps.", 1, 10**6)


@dataclass(frozen=True, kw_only=True)
class GASettings(EvolutionSettings):
    virtual_batch_norm: bool = setting(False, VIRTUAL_BATCH_HELP)
    sigma: float = setting(0.002, _SIGMA_HELP, 1e-9, 1000, usual="noise_std")
    parents: int = setting(
        20, "The best members, which have children. 0 is random search.", 0, 10**6
    )
    contenders: int = setting(10, "The best members, of which one becomes the elite.", 1, 10**4)
    trials: int = setting(30, _TRIALS_HELP, 1, 10**4)
