"""The Game contract: N copies of one game, stepped together.

Shapes use N for copies, P for seats and K for objectives. Pong is the case P = K = 1.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import TracebackType
from typing import Any, Self

import numpy as np
from gymnasium import Space

from playfield.core.actions import ActionLayout
from playfield.core.errors import BadInputError
from playfield.core.spaces import leaves
from playfield.core.state import Tree, join_rows

Arrays = dict[str, np.ndarray]
LastInfo = list[list[dict[str, float]]]
"""For each of some copies, and each seat, the numbers in the latest `info`."""


@dataclass(frozen=True, kw_only=True)
class GameSpec:
    name: str
    observation_space: Space[Any]
    action_space: Space[Any]
    copies: int = 1
    seats: int = 1
    objectives: tuple[str, ...] = ("reward",)
    turn_based: bool = False
    """Whether the seats choose one at a time."""
    perfect_information: bool = False
    """Two seats take turns, and it is known that nothing is hidden or left to chance."""
    masked: bool = False
    """Whether steps say which actions are legal."""
    extras: Mapping[str, type] = field(default_factory=dict)
    """The name and dtype of each array that the source puts in `Step.extras`: [N], or with
    several seats [N, P]. There, `standing` ranks the seats in place of their scores."""
    metrics: tuple[str, ...] = ()
    """The extras whose last value is reported with each whole game."""
    levels: tuple[str, ...] = ()
    buttons: tuple[str, ...] = ()
    """The name of each button, for a game played on a pad."""
    action_names: tuple[str, ...] = ()
    """Of a Discrete's options, where known. Keys are read from names such as UP+FIRE."""
    board: tuple[int, int] | None = None
    """The rows and columns into which its picture divides, an action to each."""
    max_steps: int = 0
    """The game's time limit, or 0 if it may go on for ever."""
    applies_own_limit: bool = False
    """The game cuts itself off. Its wrappers may count steps in their own way, so we do not."""
    respawns: bool = False
    """A seat that is out may come back or be paid, so it only waits until the game ends."""
    steps_per_second: float = 30.0
    """The game's real speed."""
    independent: bool = True
    """False if the copies share one simulator, so none can be held still or moved to a worker."""
    early_reset: bool = True
    """False if one copy cannot be restarted before its game ends."""

    @cached_property
    def actions(self) -> ActionLayout:
        return ActionLayout(self.action_space)

    @cached_property
    def parts(self) -> dict[str, Space[Any]]:
        """The space of each array in `Step.obs`."""
        return leaves(self.observation_space)


@dataclass(frozen=True, slots=True)
class EpisodeResults:
    """The M whole games that just ended, with raw scores."""

    copy: np.ndarray  # [M]
    score: np.ndarray  # [M, P, K]
    length: np.ndarray  # [M]
    level: np.ndarray  # [M], an index into `GameSpec.levels`
    truncated: np.ndarray  # [M]
    metrics: Arrays  # [M] each, or [M, P]
    standing: np.ndarray  # [M, P], higher is better
    info: Arrays = field(default_factory=dict)
    """The numbers in each game's last `info`, [M, P], with NaN where it had none. Unlike
    `metrics`, their names are not known beforehand."""

    @classmethod
    def joined(cls, batches: Sequence["EpisodeResults"]) -> "EpisodeResults":
        rows = [{name: getattr(b, name) for name in cls.__slots__} for b in batches]
        names = dict.fromkeys(name for batch in batches for name in batch.info)
        for row in rows:
            if list(row["info"]) != list(names):
                missing = np.full(row["score"].shape[:2], np.nan)
                row["info"] = {name: row["info"].get(name, missing) for name in names}
        return cls(**join_rows(rows))

    @property
    def totals(self) -> np.ndarray:
        """The first seat's score over all objectives, [M]."""
        return total(self.score[:, 0])


@dataclass(slots=True, kw_only=True)
class Step:
    """The whole batch after a reset or a step. Its arrays belong to the caller.

    A copy that neither moved nor restarted shows its unchanged observation, with no reward.
    A seat that is out for good shows as terminated at every later move of its game.
    """

    obs: Arrays  # [N, P, ...] each
    legal: np.ndarray | None  # [N, P, choices]
    to_act: np.ndarray  # [N, P]
    reward: np.ndarray  # [N, P, K]
    terminated: np.ndarray  # [N, P]
    truncated: np.ndarray  # [N, P]
    moved: np.ndarray  # [N], the copy played its action
    fresh: np.ndarray  # [N], `obs` is the first of a new game
    frames: np.ndarray  # [N], emulator frames that the move took
    closed: np.ndarray  # [N], the copy has ended for good
    extras: Arrays
    final_obs: Arrays | None = None
    """After an automatic restart, what `obs` was before it."""
    final_legal: np.ndarray | None = None
    finished: EpisodeResults | None = None

    @classmethod
    def blank(cls, spec: GameSpec) -> "Step":
        seats = (spec.copies, spec.seats)
        each = seats if spec.seats > 1 else spec.copies
        return cls(
            obs={
                name: np.zeros(seats + (part.shape or ()), part.dtype)
                for name, part in spec.parts.items()
            },
            legal=np.ones((*seats, spec.actions.choices), bool) if spec.masked else None,
            to_act=np.ones(seats, bool),
            reward=np.zeros((*seats, len(spec.objectives))),
            terminated=np.zeros(seats, bool),
            truncated=np.zeros(seats, bool),
            moved=np.zeros(spec.copies, bool),
            fresh=np.zeros(spec.copies, bool),
            frames=np.zeros(spec.copies, np.int64),
            closed=np.zeros(spec.copies, bool),
            extras={name: np.zeros(each, kind) for name, kind in spec.extras.items()},
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Step":
        """The inverse of `arrays`."""
        fields: dict[str, Any] = {"obs": {}, "extras": {}, "legal": None}
        for key, array in arrays.items():
            group, nested, name = key.partition(":")
            if nested:
                fields[group][name] = array
            else:
                fields[group] = array
        return cls(**fields)

    def arrays(self) -> Iterator[tuple[str, np.ndarray]]:
        """Every array that a game's source fills, by a name of its own."""
        for name in _PLAIN_FIELDS:
            if (array := getattr(self, name)) is not None:
                yield name, array
        for group in ("obs", "extras"):
            for name, array in getattr(self, group).items():
                yield f"{group}:{name}", array

    def copy(self) -> "Step":
        return Step(
            obs={name: part.copy() for name, part in self.obs.items()},
            legal=None if self.legal is None else self.legal.copy(),
            to_act=self.to_act.copy(),
            reward=self.reward.copy(),
            terminated=self.terminated.copy(),
            truncated=self.truncated.copy(),
            moved=self.moved.copy(),
            fresh=self.fresh.copy(),
            frames=self.frames.copy(),
            closed=self.closed.copy(),
            extras={name: values.copy() for name, values in self.extras.items()},
        )

    def copy_into(self, other: "Step") -> None:
        for name in _PLAIN_FIELDS:
            if (array := getattr(self, name)) is not None:
                getattr(other, name)[...] = array
        for name, array in self.obs.items():
            other.obs[name][...] = array
        for name, array in self.extras.items():
            other.extras[name][...] = array

    @property
    def ended(self) -> np.ndarray:
        """The copies in which this step ended the episode of every seat, [N]."""
        over = self.terminated | self.truncated
        return over[:, 0] if over.shape[1] == 1 else np.asarray(over.all(axis=1))


def info_arrays(found: LastInfo | None) -> Arrays:
    """As `EpisodeResults.info` holds them."""
    copies = found or []
    names = {name: None for seats in copies for numbers in seats for name in numbers}
    return {
        name: np.array([[numbers.get(name, np.nan) for numbers in seats] for seats in copies])
        for name in names
    }


def total(rewards: np.ndarray) -> np.ndarray:
    """A new array of the sums over the objectives, [...] from [..., K]."""
    return rewards[..., 0].copy() if rewards.shape[-1] == 1 else np.asarray(rewards.sum(axis=-1))


def standing(scores: np.ndarray, extras: Arrays) -> np.ndarray:
    """What ranks the seats, [N, P], from their scores [N, P, K]."""
    return extras["standing"] if "standing" in extras else total(scores)


_PLAIN_FIELDS = (
    "legal",
    "to_act",
    "reward",
    "terminated",
    "truncated",
    "moved",
    "fresh",
    "frames",
    "closed",
)


class Game(ABC):
    spec: GameSpec

    @abstractmethod
    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        """Restart the copies marked in `which` [N], each from its seed [N] and level index [N]."""

    @abstractmethod
    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        """Play `actions` [N, P, width] in the copies marked in `active` [N]."""

    @abstractmethod
    def render(self, copy: int) -> np.ndarray:
        """An RGB picture of one copy, uint8 [height, width, 3]."""

    @abstractmethod
    def state(self) -> Tree:
        """A snapshot that later play does not alter."""

    @abstractmethod
    def restore(self, state: Tree) -> None:
        """Go back to `state`, or raise `CannotRestoreError`."""

    def save(self, copies: np.ndarray) -> Arrays:
        """Snapshots of the copies at these indices, with a row for each. Where their sizes
        vary, an array is of `bytes` objects."""
        raise BadInputError(f"{self.spec.name} cannot save and load single copies.")

    def load(self, copies: np.ndarray, snapshots: Arrays) -> Step:
        """Put any rows of `save` into these copies, whose games must not have ended there."""
        raise BadInputError(f"{self.spec.name} cannot save and load single copies.")

    def simulator(self, rows: int) -> Any:
        """A `Simulator` of this game, with copies of its own, that is closed with it."""
        raise BadInputError(f"{self.spec.name} cannot be searched.")

    def text(self, copy: int) -> str | None:
        """One copy as text, if the game can be shown so."""
        return None

    def move_names(self, copy: int) -> dict[int, str]:
        """Of one copy's legal moves, in a game where they depend on the position."""
        return {}

    def ram(self, copy: int) -> np.ndarray | None:
        """The memory of one copy's console, if it has one."""
        return None

    def last_info(self, copies: np.ndarray) -> LastInfo | None:
        """Of the copies at these indices. None if no copy at all has an `info` just now."""
        return None

    def close(self) -> None:  # noqa: B027 - most games hold nothing to release
        """Release processes, windows and memory."""

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
