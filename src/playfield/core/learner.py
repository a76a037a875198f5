"""The Learner contract. A learner knows nothing of files, clocks or terminals."""

from dataclasses import dataclass
from typing import Protocol

from playfield.core.game import EpisodeResults, GameSpec
from playfield.core.policy import Policy
from playfield.core.state import Tree


@dataclass(frozen=True, kw_only=True)
class StepReport:
    """What one call of `Learner.advance` did."""

    steps: int
    frames: int
    finished: list[tuple[int, EpisodeResults]]
    """Whole games, each batch with the number of this call's steps taken when it ended."""
    metrics: dict[str, float]
    """A value for each of `Learner.metric_names` that was measured."""
    closed: bool = False
    """Every copy of the game has ended for good."""
    running: float = 0.0
    """The raw score so far of the first copy's game."""


class StoredPolicy(Policy, Protocol):
    def state(self) -> Tree:
        """Everything needed to play again: the contents of an agent file."""


class Learner(Protocol):
    """It may also have `files()`, giving bytes by name, for the run folder at each checkpoint."""

    spec: GameSpec
    """Of the game as the learner plays it."""
    metric_names: tuple[str, ...]
    """Those that end in `_seconds` say where the time went, and add up over advances."""

    def advance(self, done: float) -> StepReport:
        """Do a fraction of a second's work. `done` is the share of the budget spent so far."""

    def policy(self) -> StoredPolicy:
        """A frozen copy of the current policy."""

    def state(self) -> Tree:
        """Everything, games and random generators included. Call it between two advances."""

    def restore(self, state: Tree) -> str | None:
        """Continue from `state`. If that cannot be exact, keep all learning and return why."""

    def close(self) -> None: ...
