from dataclasses import dataclass

from playfield.core.errors import BadInputError
from playfield.core.settings import as_values, parse, setting
from playfield.nets.settings import QNetworkSettings, TorsoSettings


@dataclass(frozen=True, kw_only=True)
class TamerSettings(TorsoSettings):
    pace: float = setting(5.0, "Decisions a second.", 0.1, 1000)
    hold: int = setting(1, "Steps of the game for which each decision is held.", 1, 1000)
    soonest: float = setting(0.2, "The shortest time in which a coach reacts, in seconds.", 0, 60)
    latest: float = setting(4.0, "The longest.", 0.01, 60)
    lr: float = setting(0.001, "Adam's learning rate.", 0, 10**9, usual="learning_rate")
    minibatch: int = setting(64, "Stored decisions in each gradient step.", 1, 10**5)
    epsilon: float = setting(0.0, "The chance of a random decision.", 0, 1)
    remembered: int = setting(6000, "Decisions kept to learn from again.", 100, 10**7)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.soonest >= self.latest or self.memory != "none":
            raise BadInputError(
                "tamer needs --algo.soonest below --algo.latest, and has no --algo.memory."
            )

    def threads(self, cores: int, images: bool) -> int:
        return 1

    @property
    def shape(self) -> QNetworkSettings:
        values = as_values(self)
        return parse(
            QNetworkSettings,
            {key: values[key] for key in TorsoSettings.__dataclass_fields__},
            "algo.",
        )
