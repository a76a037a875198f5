"""What a built-in game provides. `state` is its own NamedTuple of arrays, one row a copy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import Space

from playfield.core.jit import jit


@dataclass(frozen=True)
class Observation:
    space: Space[Any]
    fill: Callable[..., None]
    """fill(state, which [N], *obs) writes what the marked copies show: an array [N, ...] for each
    leaf of the space."""


@dataclass(frozen=True)
class Levels:
    load: Callable[[str], tuple[str, Any]]
    """load(name) gives the name in a form that holds from any folder, and the level."""
    lay_out: Callable[[Any, int, Any], None]
    """lay_out(state, copy, level) comes just before `reset`."""
    default: str
    splits: Mapping[str, Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Turn:
    """What a game's script knows beside the observation, [n] each."""

    seat: np.ndarray
    previous: np.ndarray
    """Its last action in this game, or -1."""
    uniform: np.ndarray


@dataclass(frozen=True)
class NoOptions:
    pass


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """With several seats, actions, rewards, flags, observations and metrics are [N, P, ...], and
    the state has the field `to_act`, bool [N, P]."""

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
    actions: int | tuple[str, ...]
    """How many, or the buttons of a pad, whose action is [N, buttons]."""
    action_names: str = ""
    """With spaces between them."""
    board: tuple[int, int] | None = None
    max_steps: int
    steps_per_second: float
    metrics: tuple[str, ...] = ()
    """Fields of the state, [N] each, to report with every whole game."""
    objectives: tuple[str, ...] = ("reward",)
    options: Any = NoOptions
    """The dataclass of what --game.arg takes."""
    seats: int = 1
    turn_based: bool = False
    masked: bool = False
    """The state has the field `legal`, bool [N, P, actions]."""
    levels: Levels | None = None
    position_of: Callable[[np.ndarray], Any] | None = None
    """For a board that hides nothing: the state of n games, from what their movers observe."""
    write: Callable[[Any, int], str] | None = None
    """write(state, copy) gives the game as text."""


@jit
def uniform(rng: np.ndarray, i: int, low: float, high: float) -> float:
    """Advance copy i's generator (Knuth's 64-bit LCG), and draw from [low, high)."""
    rng[i] = rng[i] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return low + (high - low) * float(rng[i] >> np.uint64(11)) * 2.0**-53


@jit
def pick(options: np.ndarray, share: float) -> int:
    """The index of the set flag that lies `share` of the way through them."""
    skipped = int(share * options.sum())
    for index in range(len(options)):
        skipped -= options[index]
        if skipped < 0:
            return index
    return -1


@jit
def normal(rng: np.ndarray, i: int) -> float:
    radius = np.sqrt(-2 * np.log(1 - uniform(rng, i, 0.0, 1.0)))
    return float(radius * np.cos(uniform(rng, i, 0.0, 2 * np.pi)))
