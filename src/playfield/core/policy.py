"""The Policy contract: whatever chooses actions, for n rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from playfield.core.actions import ActionLayout
from playfield.core.errors import GameError
from playfield.core.game import Arrays, Game
from playfield.core.seeding import PerRowRng


class StopPlaying(Exception):  # noqa: N818
    """A player or an observer has ended the games early, as by closing the window."""


@dataclass(frozen=True)
class EmulatorHandle:
    """One copy of a game. Its screen and memory are fetched only if they are asked for."""

    game: Game
    copy: int
    lives: int | None

    @property
    def screen(self) -> np.ndarray:
        return self.game.render(self.copy)

    @property
    def ram(self) -> np.ndarray | None:
        return self.game.ram(self.copy)


@dataclass(frozen=True, slots=True, kw_only=True)
class Sight:
    """What n players know when they must choose."""

    obs: Arrays  # [n, ...] each, as the game gives it
    legal: np.ndarray | None  # [n, choices]
    fresh: np.ndarray  # [n], a new game has begun, so the row's memory is void
    playing: np.ndarray  # [n], the other rows' actions are ignored
    reward: np.ndarray  # [n], the raw reward for the previous action
    seat: np.ndarray  # [n]
    random: PerRowRng
    machine: Callable[[int], "EmulatorHandle"] | None = None
    """What lies behind a row's observation."""

    def draw(self, width: int) -> np.ndarray:
        """Uniform numbers for the rows that are playing, [playing, width]."""
        return np.asarray(self.random.uniform(width, self.playing)[self.playing])


def explore(actions: np.ndarray, sight: Sight, layout: ActionLayout, epsilon: float) -> np.ndarray:
    """Each row's action, or with the chance `epsilon` a random legal one."""
    if not epsilon:
        return actions
    exploring = sight.random.uniform(1, sight.playing) < epsilon
    return np.where(exploring, layout.random(sight.random, sight.legal, sight.playing), actions)


@dataclass(frozen=True, slots=True)
class Decision:
    actions: np.ndarray  # [n, width]
    memory: Any
    extras: Arrays = field(default_factory=dict)
    faults: dict[int, GameError] = field(default_factory=dict)
    """The rows in which the user's own agent failed to choose."""


def spread(values: np.ndarray, playing: np.ndarray) -> np.ndarray:
    """From the rows that are playing to all rows, with zeros for the others."""
    everyone = np.zeros((len(playing), *values.shape[1:]), values.dtype)
    everyone[playing] = values
    return everyone


@runtime_checkable
class Policy(Protocol):
    def start(self, rows: int) -> Any:
        """The memory of `rows` players. The caller holds it, so one policy can serve many.
        Unless the policy is the user's own code, it is `Arrays`, which a checkpoint can keep."""

    def act(self, sight: Sight, memory: Any) -> Decision: ...
