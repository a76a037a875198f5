"""How an agent with a network for each objective settles on one action (Tajmajer 2017)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from playfield.core.errors import BadInputError
from playfield.core.objectives import objective_index, weights_by_name

NOISE = 0.01


@dataclass(frozen=True)
class ObjectiveWeights:
    weights: tuple[float, ...] = ()
    """One for each objective. Empty is 1 for all."""
    order: tuple[int, ...] = ()
    """Objectives, the most important first. Empty adds their votes up."""
    decision_values: bool = True

    @classmethod
    def of(
        cls,
        objectives: Sequence[str],
        weights: Mapping[str, float] | Sequence[str] | None,
        order: Sequence[str] | None,
        decision_values: bool,
    ) -> "ObjectiveWeights":
        words = order.split(",") if isinstance(order, str) else order or ()
        ranked = [objective_index(name, objectives) for name in words]
        if ranked and sorted(ranked) != list(range(len(objectives))):
            raise BadInputError(
                "--order takes every objective once, the most important first, as in: "
                f"--order {' '.join(objectives)}"
            )
        numbers = weights_by_name(weights or {}, objectives, "--weights")
        if min(numbers) < 0 or not 0 < sum(numbers) < math.inf:
            raise BadInputError("--weights takes numbers of 0 or more, and one must be above 0.")
        return cls(numbers, tuple(ranked), decision_values)

    def blend(
        self, values: np.ndarray, stakes: np.ndarray, legal: np.ndarray, noise: np.ndarray
    ) -> np.ndarray:
        """A score for each action [n, A], from each objective's action values [n, K, A] and
        decision value [n, K]."""
        votes = _from_zero_to_one(values, legal[:, None])
        shares = (stakes if self.decision_values else np.ones_like(stakes)) * (self.weights or 1)
        if not self.order:
            return np.asarray((shares[..., None] * votes).sum(axis=1) + noise)
        scores = noise
        for objective in reversed(self.order):
            share = np.minimum(shares[:, objective, None], 1)
            scores = share * votes[:, objective] + (1 - share) * scores
        return scores


def _from_zero_to_one(values: np.ndarray, legal: np.ndarray) -> np.ndarray:
    """An objective to which all legal actions are alike gives zeros."""
    low = np.where(legal, values, np.inf).min(axis=2, keepdims=True)
    span = np.where(legal, values, -np.inf).max(axis=2, keepdims=True) - low
    return np.asarray(np.where(legal, values - low, 0) / np.where(span > 0, span, 1))
