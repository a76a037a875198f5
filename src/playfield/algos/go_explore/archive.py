"""For each cell, the best way found to it: the highest score, and then the fewest steps."""

from typing import NamedTuple

import numpy as np

from playfield.algos.go_explore import paths
from playfield.algos.go_explore.paths import Path
from playfield.core.game import Arrays
from playfield.core.state import Tree, objects

_SHARE_DROPPED = 0.05
_FEWEST_AMONG_THE_BEST = 50


class Arrival(NamedTuple):
    key: int
    score: float
    length: int
    path: Path | None
    snapshots: Arrays
    row: int
    """Its own, of `snapshots`."""


class Archive:
    def __init__(self, capacity: int, first: Arrival) -> None:
        self._capacity, self.slots = capacity, dict[int, int]()
        self.key, self.score = np.zeros(capacity, np.uint64), np.zeros(capacity)
        self.length, self.visits = np.zeros((2, capacity), np.int64)
        self.paths: list[Path | None] = []
        self.snapshots = {
            name: np.zeros((capacity, *x.shape[1:]), x.dtype) for name, x in first.snapshots.items()
        }
        self.add(first)

    def __len__(self) -> int:
        return len(self.slots)

    def look_up(self, keys: np.ndarray) -> np.ndarray:
        """Their slots, or -1."""
        return np.array([self.slots.get(key, -1) for key in keys.tolist()], np.int64)

    def is_better(self, slots: np.ndarray, score: np.ndarray, length: np.ndarray) -> np.ndarray:
        is_shorter = (score == self.score[slots]) & (length < self.length[slots])
        return np.asarray((slots < 0) | (score > self.score[slots]) | is_shorter)

    def add(self, new: Arrival) -> None:
        """Unless the cell has a way that is as good."""
        if (slot := self.slots.get(new.key)) is None:
            if len(self) == self._capacity:
                self._make_room()
            slot = self.slots[new.key] = len(self)
            self.visits[slot] = 0
            self.paths.append(None)
        elif (new.score, -new.length) <= (self.score[slot], -self.length[slot]):
            return
        elif new.score > self.score[slot]:  # a shorter way alone opens nothing new
            self.visits[slot] = 0
        self.key[slot], self.score[slot], self.length[slot] = new.key, new.score, new.length
        self.paths[slot] = new.path
        for name, column in self.snapshots.items():
            column[slot] = new.snapshots[name][new.row]

    def _make_room(self) -> None:
        """The most visited go first, then the lowest scores, but never the best cell."""
        order = np.lexsort((-self.score, self.visits))
        order = np.append(best := self.score.argmax(), order[order != best])
        kept = np.sort(order[: -max(1, int(_SHARE_DROPPED * len(order)))])
        for column in (self.key, self.score, self.length, self.visits, *self.snapshots.values()):
            column[: len(kept)] = column[kept]
        self.paths = [self.paths[slot] for slot in kept]
        self._index(len(kept))

    def _index(self, count: int) -> None:
        self.slots = {key: slot for slot, key in enumerate(self.key[:count].tolist())}

    def choose(self, count: int, greed: float, rng: np.random.Generator) -> np.ndarray:
        """Rarely visited cells are likelier. A share of up to `greed` are drawn among the best
        scores, and fewer as those wear out, since they may be a dead end."""
        weight, score = (1.0 + self.visits[: len(self)]) ** -0.5, self.score[: len(self)]
        rank = min(len(score), _FEWEST_AMONG_THE_BEST)
        is_best = score >= np.partition(score, -rank)[-rank]
        among_best, greed = weight * is_best, greed * min(1, weight[is_best].mean() / weight.mean())
        chance = greed * among_best / among_best.sum() + (1 - greed) * weight / weight.sum()
        return rng.choice(len(self), count, p=chance)

    def state(self) -> Tree:
        used, columns = len(self), ("key", "score", "length", "visits")
        snapshots = {
            name: paths.pack(x[:used].tolist()) if x.dtype == object else x[:used].copy()
            for name, x in self.snapshots.items()
        }
        own = {name: getattr(self, name)[:used].copy() for name in columns}
        return own | {"paths": paths.to_tree(self.paths), "snapshots": snapshots}

    def restore(self, state: Tree) -> None:
        used, self.paths = len(state["key"]), paths.from_tree(state["paths"])
        for name in ("key", "score", "length", "visits"):
            getattr(self, name)[:used] = state[name]
        for name, column in self.snapshots.items():
            saved = state["snapshots"][name]
            column[:used] = objects(paths.unpack(saved)) if column.dtype == object else saved
        self._index(used)
        if not 0 < len(self) == len(self.paths) == used:
            raise ValueError("its archive is damaged")
