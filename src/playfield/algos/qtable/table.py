"""A table of action values that grows as states are met, up to a cap."""

import numpy as np

from playfield.core.game import Arrays
from playfield.core.jit import jit

UNKNOWN = 0
"""The row of every state that the table has no room for. It keeps its initial values."""


class ValueTable:
    def __init__(self, states: int, actions: int, initial: float) -> None:
        self._initial = initial
        self.values = np.zeros((states + 1, actions))
        self._keys = np.zeros(states + 1, np.uint64)
        self._index = np.zeros(2 * states + 1, np.int64)
        self.clear()

    @staticmethod
    def bytes_for(states: int, actions: int) -> int:
        """With the copies that a checkpoint and the agent file take."""
        return states * (3 * 8 * (actions + 1) + 16)

    def clear(self) -> None:
        self._index[:], self.states = 0, 0
        self.values[UNKNOWN] = self._initial

    def rows(self, keys: np.ndarray) -> np.ndarray:
        """The row of each key, adding those that are new."""
        rows, before = np.empty(len(keys), np.int64), self.states
        self.states = _find_or_add(self._index, self._keys, before, keys, rows)
        self.values[before + 1 : self.states + 1] = self._initial
        return rows

    def contents(self) -> Arrays:
        """Sorted by key, so that the order in which states were met leaves no trace."""
        order = 1 + np.argsort(self._keys[1 : self.states + 1])
        return {"keys": self._keys[order], "values": self.values[order]}

    def load(self, keys: np.ndarray, values: np.ndarray) -> None:
        self.clear()
        self.values[self.rows(keys)] = values
        self.values[UNKNOWN] = self._initial


@jit
def _find_or_add(
    index: np.ndarray, known: np.ndarray, count: int, keys: np.ndarray, rows: np.ndarray
) -> int:
    for i, key in enumerate(keys):
        place = np.int64(key % np.uint64(len(index)))
        while index[place] and known[index[place]] != key:
            place = (place + 1) % len(index)
        if not index[place] and count + 1 < len(known):
            count += 1
            index[place], known[count] = count, key
        rows[i] = index[place]
    return count


@jit
def update(
    values: np.ndarray,
    rows: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
    discounts: np.ndarray,
    next_rows: np.ndarray,
    next_legal: np.ndarray,
    lr: float,
) -> float:
    """One Q-learning step for each move, in turn. Returns the sum of the errors' sizes."""
    errors = 0.0
    for i in range(len(rows)):
        if rows[i] != UNKNOWN:
            future = values[next_rows[i]][next_legal[i]].max()
            error = rewards[i] + discounts[i] * future - values[rows[i], actions[i]]
            values[rows[i], actions[i]] += lr * error
            errors += abs(error)
    return errors
