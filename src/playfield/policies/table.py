"""A table of action values, and its Policy. No torch is needed."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from playfield.core.errors import BadInputError
from playfield.core.game import Arrays, GameSpec
from playfield.core.jit import jit
from playfield.core.policy import Decision, Sight, spread
from playfield.core.spaces import categories
from playfield.core.state import Tree
from playfield.games.transforms.encoders import ImageEncoder
from playfield.games.transforms.view import View
from playfield.nets.action_set import FlatActionSet, epsilon_greedy, masked_argmax

KEY = "table_key"
"""The entry of a Dict observation that stands for all of it, if there is one."""
KIND = "table"


def check_countable(view: View, spec: GameSpec) -> None:
    parts = view.sources
    for name in [KEY] if KEY in parts else parts:
        if np.dtype(parts[name].dtype).kind == "f" or isinstance(view.encoders[name], ImageEncoder):
            raise BadInputError(
                f"qtable needs observations that it can count, and {spec.name} shows pictures or "
                f"fractions. Use --algo dqn, or give the game a Dict observation whose entry "
                f"'{KEY}' is Discrete or MultiDiscrete."
            )


def most_states(view: View) -> Any:
    """How many different keys a view can give, or infinity if that is not known."""
    parts = [view.parts[KEY]] if KEY in view.parts else view.parts.values()
    if not all(isinstance(part, spaces.MultiDiscrete) for part in parts):
        return math.inf
    return math.prod(int(count) for part in parts for count in categories(part)[1])


def keys_of(seen: Arrays) -> np.ndarray:
    """A 64-bit key for each row of what a view gives."""
    parts = [seen[KEY]] if KEY in seen else list(seen.values())
    keys = np.zeros(len(parts[0]), np.uint64)
    for part in parts:
        _hash(np.ascontiguousarray(part).view(np.uint32), keys)
    return keys


@jit
def _hash(words: np.ndarray, keys: np.ndarray) -> None:
    for i in range(len(keys)):
        for word in words[i]:
            key = (keys[i] + np.uint64(word) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
            key = (key ^ (key >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            keys[i] = key ^ (key >> np.uint64(31))


@dataclass(frozen=True)
class TablePolicy:
    view: View
    bins: int
    action_set: FlatActionSet
    keys: np.ndarray  # [states], sorted
    values: np.ndarray  # [states, actions]
    exploring: float
    """Its epsilon when it is not greedy."""
    greedy: bool = True
    epsilon: float = 0.0

    def start(self, rows: int) -> Arrays:
        return self.view.start(rows)

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        rows = sight.playing
        keys = keys_of(self.view.observe(sight.obs, sight.reward, rows, sight.fresh, memory))[rows]
        legal = self.action_set.legal(sight.legal, len(rows))[rows]
        # In a state that it never met, all actions are alike.
        values, known = np.zeros(legal.shape), np.zeros(len(keys), bool)
        places = np.searchsorted(self.keys, keys)
        inside = places < len(self.keys)
        known[inside] = self.keys[places[inside]] == keys[inside]
        values[known] = self.values[places[known]]
        chosen = masked_argmax(values, legal)
        extras = {"values": values, "value": values[np.arange(len(values)), chosen]}
        epsilon = max(self.epsilon, 0 if self.greedy else self.exploring)
        chosen = epsilon_greedy(chosen, legal, epsilon, sight.draw)
        actions = self.view.to_game_action(spread(self.action_set.rows[chosen], rows), memory, rows)
        return Decision(actions, memory, {name: spread(x, rows) for name, x in extras.items()})

    def state(self) -> Tree:
        weights = {"keys": self.keys, "values": self.values}
        rule = {"exploring": self.exploring, "greedy": self.greedy}
        return {"kind": KIND, "bins": self.bins, **rule, "weights": weights}

    @classmethod
    def from_state(cls, state: Tree, view: View, own: object) -> "TablePolicy":
        if own is not None:
            raise BadInputError("This agent is a table. Leave out network=.")
        bins = int(np.clip(state["bins"], 2, 1000))
        action_set = FlatActionSet(view.actions, bins)
        keys, values = check_table(state["weights"], action_set.size)
        exploring = float(np.clip(state["exploring"], 0, 1))
        return cls(view, bins, action_set, keys, values, exploring, bool(state["greedy"]))


def check_table(table: Tree, actions: int) -> tuple[np.ndarray, np.ndarray]:
    keys, values = table["keys"], table["values"]
    if keys.dtype != np.uint64 or keys.ndim != 1 or values.shape != (len(keys), actions):
        raise ValueError("its table does not fit the game")
    if not np.isfinite(values).all():
        raise ValueError("its values are not finite")
    return keys, values
