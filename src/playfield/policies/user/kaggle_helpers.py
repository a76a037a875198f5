"""The names that Hungry Geese agents import from `kaggle_environments`, written afresh."""

import random
from collections import Counter
from collections.abc import Iterable
from enum import Enum
from typing import Any, NoReturn


class Struct(dict[str, Any]):
    """Read by key or by attribute. Behind Kaggle's entries stand Playfield's, so that an agent
    written for either can play."""

    def __init__(self, entries: dict[str, Any], behind: dict[str, Any] | None = None) -> None:
        super().__init__(entries)
        self._behind = behind or {}

    def __missing__(self, key: str) -> Any:
        return self.__dict__.get("_behind", {})[key]

    def __getattr__(self, key: str) -> Any:
        try:
            return self[key]
        except KeyError:
            raise AttributeError(key) from None


class Observation(Struct):
    @property
    def remaining_overage_time(self) -> Any:
        return self["remainingOverageTime"]


class Configuration(Struct):
    @property
    def episode_steps(self) -> Any:
        return self["episodeSteps"]

    @property
    def act_timeout(self) -> Any:
        return self["actTimeout"]


class Action(Enum):
    NORTH, EAST, SOUTH, WEST = 1, 2, 3, 4

    def to_row_col(self) -> tuple[int, int]:
        return ((-1, 0), (0, 1), (1, 0), (0, -1))[self.value - 1]

    def opposite(self) -> "Action":
        return Action((self.value + 1) % 4 + 1)


def row_col(position: int, columns: int) -> tuple[int, int]:
    return divmod(position, columns)


def translate(position: int, direction: Action, columns: int, rows: int) -> int:
    down, across = direction.to_row_col()
    return (position // columns + down) % rows * columns + (position + across) % columns


def adjacent_positions(position: int, columns: int, rows: int) -> list[int]:
    return [translate(position, way, columns, rows) for way in Action]


def min_distance(position: int, food: list[int], columns: int) -> int:
    return min(
        abs(cell // columns - position // columns) + abs(cell % columns - position % columns)
        for cell in food
    )


def histogram(items: Iterable[Any]) -> dict[Any, int]:
    return dict(Counter(items))


def random_agent() -> str:
    return random.choice(list(Action)).name  # noqa: S311


class GreedyAgent:
    def __init__(self, configuration: Configuration) -> None:
        self.configuration = configuration
        self.last_action: Action | None = None

    def __call__(self, observation: Observation) -> str:
        size = self.configuration["columns"], self.configuration["rows"]
        geese, own = observation["geese"], observation["index"]
        unsafe = {cell for goose in geese for cell in goose}
        for goose in filter(None, geese[:own] + geese[own + 1 :]):
            unsafe.update(adjacent_positions(goose[0], *size))
        ranked = sorted(
            (min_distance(cell, observation["food"], size[0]), way.value)
            for way, cell in zip(Action, adjacent_positions(geese[own][0], *size), strict=True)
            if cell not in unsafe and way.opposite() != self.last_action
        )
        self.last_action = Action(ranked[0][1]) if ranked else Action[random_agent()]
        return self.last_action.name


def make(*arguments: Any, **options: Any) -> NoReturn:
    """Notebooks import this beside their agent, and seldom call it from there."""
    raise NotImplementedError("Playfield offers Kaggle's helpers, not its engine")


evaluate = make
