"""Weights that the user gives to a game's objectives by name."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from playfield.core.errors import BadInputError, did_you_mean


def objective_index(name: object, objectives: Sequence[str]) -> int:
    known, key = [objective.lower() for objective in objectives], str(name).strip().lower()
    if key not in known:
        raise BadInputError(
            f"There is no objective '{name}'.{did_you_mean(key, objectives)} "
            f"The objectives are {', '.join(objectives)}."
        )
    return known.index(key)


def are_named(weights: object) -> bool:
    return isinstance(weights, Mapping) or "=" in str(weights)


def weights_by_name(given: Any, objectives: Sequence[str], flag: str) -> tuple[float, ...]:
    """From a mapping, or from NAME=WEIGHT words. An objective that is left out has weight 1."""
    weights = [1.0] * len(objectives)
    try:
        if not isinstance(given, Mapping):
            words = (given if isinstance(given, str) else ",".join(given)).split(",")
            given = dict(word.split("=") for word in words if word)
        for name, weight in given.items():
            weights[objective_index(name, objectives)] = number = float(weight)
            if not math.isfinite(number):
                raise ValueError(number)
    except (TypeError, ValueError):
        example = ",".join(f"{name}=1" for name in objectives)
        raise BadInputError(f"{flag} takes NAME=NUMBER, as in: {flag} {example}") from None
    return tuple(weights)
