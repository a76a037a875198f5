"""What every learner is built from, beside its own settings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from playfield.core.game import Arrays, Game
from playfield.games.build import open_for_training
from playfield.games.config import GameConfig, GameInfo
from playfield.games.transforms.auto_reset import AutoReset
from playfield.games.transforms.view import View


@dataclass(frozen=True, kw_only=True)
class Context:
    game_config: GameConfig
    game_info: GameInfo
    seed: int
    cores: int = 1
    threads: int = 1
    """For learning. Unlike `cores`, this changes the rounding of results."""
    device: str = "cpu"
    network: Any = None
    """The user's own network."""
    init: Arrays | None = None
    """Weights to start from."""
    coach: Any = None
    """coach(game_config, game_info, settings, seed) gives tamer's source of feedback."""
    cluster: str = ""
    ranks: Any = None
    """Under torchrun, the processes that share gradients."""
    seat: Callable[[Game], Game] | None = None
    """Fills the other seats, in a game that has some."""

    @cached_property
    def view(self) -> View:
        return View(self.game_config.settings.view, self.game_info.spec)

    @property
    def copies(self) -> int:
        return self.game_config.settings.vector.copies

    def open_game(self, workers: int, busy_cores: Callable[[], int] = lambda: 0) -> AutoReset:
        return open_for_training(
            self.game_config, self.game_info, self.seed, workers, self.seat, busy_cores
        )
