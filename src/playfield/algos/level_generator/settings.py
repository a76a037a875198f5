from dataclasses import dataclass

from playfield.algos.ppo.settings import PPOSettings
from playfield.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class DesignSettings:
    tracks: int = setting(
        64, "Generated tracks in each round, each raced with its mirror.", 1, 1024
    )
    races: int = setting(2, "Races on each of them.", 1, 64)
    predictor_steps: int = setting(60, "Gradient steps of the winner predictor a round.", 1, 10_000)
    generator_steps: int = setting(10, "Gradient steps of the generator a round.", 1, 10_000)
    predictor_lr: float = setting(0.002, "The predictor's learning rate.", 0, 10)
    generator_lr: float = setting(0.001, "The generator's learning rate.", 0, 10)
    diversity: float = setting(2.0, "Weight of the bonus for tracks that differ.", 0, 1000)


@dataclass(frozen=True, kw_only=True)
class LevelGeneratorSettings(DesignSettings, PPOSettings):
    driver_share: float = setting(
        0.3, "The share of the budget that trains the drivers. Races take the rest.", 0, 1
    )
