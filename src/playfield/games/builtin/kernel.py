"""What a built-in game provides. `state` is its own NamedTuple of arrays, one row a copy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space
from numba import njit


@dataclass(frozen=True)
class Observation:
    space: Space[Any]
    fill: Callable[[Any, np.ndarray, np.ndarray], None]
    """fill(state, which [N], obs [N, ...]) writes what the marked copies show."""


@dataclass(frozen=True)
class NoOptions:
    pass


@dataclass(frozen=True, kw_only=True)
class Kernel:
    allocate: Callable[..., Any]
    """allocate(copies, **options) gives a state, which has a field `rng`, uint64 [N]."""
    reset: Callable[[Any, np.ndarray], None]
    """reset(state, which [N]) starts the marked copies, whose generators are freshly seeded."""
    step: Callable[[Any, np.ndarray, np.ndarray, np.ndarray, np.ndarray], None]
    """step(state, action [N], active [N], reward [N], terminated [N]) plays the active copies.
    With several objectives, `reward` is [N, K]. It starts at 0."""
    observations: Mapping[str, Observation]
    """By the value of --game.observation. The first is the default."""
    draw: Callable[[Any, int], np.ndarray]
    """draw(state, copy) gives an RGB picture for people."""
    actions: int
    max_steps: int
    steps_per_second: float
    metrics: tuple[str, ...] = ()
    """Fields of the state, [N] each, to report with every whole game."""
    objectives: tuple[str, ...] = ("reward",)
    options: Any = NoOptions
    """The dataclass of what --game.arg takes."""


@njit(cache=True)
def uniform(rng: np.ndarray, i: int, low: float, high: float) -> float:
    """Advance copy i's generator (Knuth's 64-bit LCG), and draw from [low, high)."""
    rng[i] = rng[i] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return low + (high - low) * float(rng[i] >> np.uint64(11)) * 2.0**-53


@njit(cache=True)
def normal(rng: np.ndarray, i: int) -> float:
    radius = np.sqrt(-2 * np.log(1 - uniform(rng, i, 0.0, 1.0)))
    return float(radius * np.cos(uniform(rng, i, 0.0, 2 * np.pi)))
