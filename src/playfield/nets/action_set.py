"""Any action space as one list of whole actions, for agents that give each action a value."""

import math
from collections.abc import Callable

import numpy as np

from playfield.core import limits
from playfield.core.actions import ActionLayout, nearest_rows
from playfield.core.errors import BadInputError

Draw = Callable[[int], np.ndarray]
"""draw(width) gives uniform numbers [n, width], each row from its own generator."""


class FlatActionSet:
    """Every combination of the choices, with each continuous value cut into `bins` levels."""

    def __init__(self, layout: ActionLayout, bins: int) -> None:
        self._layout, choices = layout, len(layout.sizes)
        sizes = [*layout.sizes.tolist(), *[bins] * len(layout.low)]
        self.size: int = math.prod(sizes)
        if len(sizes) > 1 and self.size > limits.FLAT_ACTIONS:
            raise BadInputError(
                f"This learner gives each whole action a value, and the {len(sizes)} parts of this "
                f"game's actions make more than {limits.FLAT_ACTIONS:,} combinations. "
                "Use --algo ppo, or make fewer with --algo.bins or --game.buttons."
            )
        self.rows = np.indices(sizes).reshape(len(sizes), -1).T.astype(layout.dtype)
        """Each action as the game takes it, [size, width]."""
        if len(layout.low):
            low, high = layout.usual_range()
            self.rows[:, choices:] = low + self.rows[:, choices:] * (high - low) / (bins - 1)
        self.flags = self.rows[:, :choices].astype(int) + layout.offsets

    def nearest(self, actions: np.ndarray) -> np.ndarray:
        """The index of the action that is most like each of `actions` [n, width]."""
        return nearest_rows(self.rows, actions)

    def legal(self, mask: np.ndarray | None, rows: int) -> np.ndarray:
        """[n, size], from a game's mask. An empty one, as ends a game, allows everything."""
        if mask is None:
            return np.ones((rows, self.size), bool)
        legal = mask if self._layout.width == 1 else np.asarray(mask[:, self.flags].all(axis=2))
        return np.asarray(legal | ~legal.any(axis=1, keepdims=True))


def masked_argmax(values: np.ndarray, legal: np.ndarray) -> np.ndarray:
    return np.asarray(np.where(legal, values, -np.inf).argmax(axis=-1))


def sample_masked(options: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """For each row of flags [n, size], one of those that are set."""
    below = options.cumsum(axis=1)
    return np.asarray((below < uniform[:, None] * below[:, -1:]).sum(axis=1))


def epsilon_greedy(chosen: np.ndarray, legal: np.ndarray, epsilon: float, draw: Draw) -> np.ndarray:
    if not epsilon:
        return chosen
    whether, which = draw(2).T
    return np.where(whether < epsilon, sample_masked(legal, which), chosen)
