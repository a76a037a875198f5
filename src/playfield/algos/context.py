"""What every learner is built from, beside its own settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Protocol, TypeVar

from playfield.algos.tamer.settings import TamerSettings
from playfield.arena.router import NamedPolicy
from playfield.core.feedback import Coach
from playfield.core.game import Arrays, Game
from playfield.games.build import choose_workers, memory_for_copies, open_for_training
from playfield.games.config import GameConfig, GameInfo
from playfield.games.demonstrations import Demonstrations
from playfield.games.transforms.auto_reset import AutoReset
from playfield.games.transforms.demo_starts import DemoStarts
from playfield.games.transforms.view import View

if TYPE_CHECKING:
    from torch import Tensor

    from playfield.nets.torso import OwnNetwork

Message = TypeVar("Message")
CoachMaker = Callable[[GameConfig, GameInfo, TamerSettings, int], Coach]
"""Its last argument is a seed."""


class Ranks(Protocol):
    """Under torchrun, the processes that share gradients."""

    def average(self, tensors: Sequence["Tensor"]) -> None: ...

    def announce(self, message: Message) -> Message: ...


@dataclass(frozen=True, kw_only=True)
class Context:
    game_config: GameConfig
    game_info: GameInfo
    seed: int
    cores: int = 1
    threads: int = 1
    """For learning. Unlike `cores`, this changes the rounding of results."""
    device: str = "cpu"
    network: "OwnNetwork | None" = None
    init: Arrays | None = None
    """Weights to start from."""
    coach: CoachMaker | None = None
    cluster: str = ""
    ranks: Ranks | None = None
    seat: Callable[[Game], Game] | None = None
    """Fills the other seats, in a game that has some."""
    demos: Demonstrations | None = None
    teacher: NamedPolicy | None = None

    @cached_property
    def view(self) -> View:
        return View(self.game_config.settings.view, self.game_info.spec)

    @property
    def copies(self) -> int:
        return self.game_config.settings.vector.copies

    @property
    def workers(self) -> int:
        return choose_workers(self.game_config, self.game_info, self.copies, self.cores)

    @property
    def game_bytes(self) -> int:
        """The memory that `open_game` will take."""
        return memory_for_copies(self.game_info, self.copies, self.workers)

    def open_game(self, busy_cores: Callable[[], int] = lambda: 0) -> AutoReset:
        seat, share = self.seat, self.game_config.settings.wrappers.demo_starts
        if share and self.demos:
            seat = partial(DemoStarts, demos=self.demos, share=share, seed=self.seed)
        return open_for_training(
            self.game_config,
            self.game_info,
            self.seed,
            self.workers,
            seat,
            busy_cores,
            whole_screen=self.teacher is not None,
        )
