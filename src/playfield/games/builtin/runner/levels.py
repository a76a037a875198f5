"""The 58 levels. They are part of the benchmark, so a test holds them to a checksum."""

import functools
import random

import numpy as np

from playfield.core.errors import BadInputError, did_you_mean
from playfield.games.builtin.runner.rules import (
    AIR,
    COLUMNS,
    ENEMIES,
    ROCK,
    ROWS,
    SPIKES,
    TILE,
    Runner,
)

ANY = "any"
"""A training level, drawn for each game."""
SPLITS = {
    split: [f"{split}-{number:02d}" for number in range(1, count + 1)]
    for split, count in (("train", 47), ("test", 11))
}
SPLITS["all"] = SPLITS["train"] + SPLITS["test"]
_HIGHEST, _LOWEST, _RUN_IN, _RUN_OUT = 7, 12, 16, 40


class _Builder:
    """Lays ground from left to right, with its top at row `floor`."""

    def __init__(self, name: str) -> None:
        # Of this generator's methods, only `random` is promised never to change.
        self._random = random.Random(f"runner {name}").random  # noqa: S311
        self.tiles = np.zeros((ROWS, COLUMNS), np.int8)
        self.enemies = np.zeros((ENEMIES, 2))
        self._column, self._floor = 0, self._between(9, _LOWEST)
        self._flat(_RUN_IN)
        features = [self._ledge, self._wall, self._pit, self._spikes, self._enemy, self._dead_end]
        liking = np.cumsum([0.2 + self._random() for _ in features])
        while self._column < COLUMNS - _RUN_OUT:
            features[int(np.searchsorted(liking, self._random() * liking[-1]))]()
            self._flat(self._between(7, 12))
        self._flat(COLUMNS)

    def _between(self, low: int, high: int) -> int:
        return low + int(self._random() * (high - low + 1))

    def _flat(self, length: int) -> slice:
        span = slice(self._column, self._column + length)
        self.tiles[self._floor :, span], self._column = ROCK, span.stop
        return span

    def _ledge(self) -> None:
        self._floor = min(max(self._floor + self._between(-3, 3), _HIGHEST), _LOWEST)

    def _wall(self) -> None:
        self.tiles[self._floor - self._between(2, 3) :, self._flat(2)] = ROCK

    def _pit(self) -> None:
        self.tiles[:, self._flat(self._between(2, 4))] = AIR

    def _spikes(self) -> None:
        self.tiles[self._floor - 1, self._flat(self._between(1, 2))] = SPIKES

    def _enemy(self) -> None:
        self.enemies[self.enemies[:, 0].argmin()] = (
            TILE * (self._flat(4).start + 0.5),
            TILE * self._floor,
        )

    def _dead_end(self) -> None:
        """A tunnel that is shut at its far end. The way on is over its roof."""
        self.tiles[self._floor - 3, self._flat(self._between(5, 9))] = ROCK
        self.tiles[self._floor - 3 :, self._flat(1)] = ROCK


build = functools.cache(_Builder)


def load(name: str) -> tuple[str, list[str]]:
    if (key := name.lower()) not in (ANY, *SPLITS["all"]):
        raise BadInputError(
            f"runner has no level '{name}'.{did_you_mean(key, SPLITS['all'])} Name train-01 to "
            "train-47, test-01 to test-11, or a split: train, test or all."
        )
    return key, SPLITS["train"] if key == ANY else [key]


def lay_out(state: Runner, copy: int, names: list[str]) -> None:
    level = build(names[int(state.rng[copy]) % len(names)])
    state.tiles[copy], state.enemies[copy] = level.tiles, level.enemies
