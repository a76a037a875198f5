"""The defaults for a game that has no preset, chosen by its spaces and its speed.

`presets/general.toml` holds the values. A choice has a name such as quick-grid.
"""

import math
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from playfield.core.errors import BadInputError, did_you_mean
from playfield.core.game import GameSpec
from playfield.games.config import GameInfo
from playfield.games.transforms.readings import as_grid, can_read, code_range, grid_axes
from playfield.games.transforms.view import View
from playfield.nets.settings import TorsoSettings

PRESET = "general"
KINDS = ("list", "table", "grid", "image")
"""From the least to the most demanding. A game is of the kind of its most demanding part."""
PACES = {"quick": 4e-4, "medium": 5e-3, "slow": math.inf}
"""The longest step of each, in seconds."""
NAMES = tuple(f"{pace}-{kind}" for pace in PACES for kind in KINDS)
DEFAULT_MINUTES = 3.5

_SIDES_OF_A_GRID = range(4, 41)
_MOST_CODES, _MOST_ACTIONS = 16, 64


def look_up_defaults(name: object) -> str:
    if (key := str(name).strip().lower()) not in NAMES:
        raise BadInputError(
            f"--defaults cannot be '{name}'.{did_you_mean(key, NAMES)} It takes "
            f"{', '.join(PACES)}, then a hyphen, then {', '.join(KINDS)}: for example, quick-grid."
        )
    return key


def choose_defaults(view: View, game_info: GameInfo, frame_skip: int) -> str:
    seconds = game_info.step_seconds * frame_skip
    pace = next(pace for pace, longest in PACES.items() if seconds <= longest)
    kinds = (_kind(view, name) for name in view.sources)
    return f"{pace}-{max(kinds, key=KINDS.index)}"


def _kind(view: View, name: str) -> str:
    reading, settings = view.readings[name], view.settings
    if settings.flatten or len(view.sources[name].shape or ()) < 2:
        return "list"
    if settings.read:  # the user has said
        return {
            "picture": "image",
            "codes": "grid",
            "planes": "grid",
            "heatmap": "grid",
            "entities": "table",
        }.get(reading, "list")
    if _is_grid(view, name):
        return "grid"
    if reading in ("picture", "heatmap"):
        return "image"
    return (
        "table"
        if reading == "numbers" and can_read(view.sources[name], "entities", settings.layout)
        else "list"
    )


def _is_grid(view: View, name: str) -> bool:
    part, settings = view.sources[name], view.settings
    shape, reading = part.shape or (), as_grid(part, settings.layout)
    if reading is None or settings.grey or settings.width or settings.height or settings.crop:
        return False
    *_, rows, columns = (shape[axis] for axis in grid_axes(shape, settings.layout))
    if rows not in _SIDES_OF_A_GRID or columns not in _SIDES_OF_A_GRID:
        return False
    if view.readings[name] == "picture":  # unless it has too few values to be shades
        return code_range(part)[1] <= _MOST_CODES
    if (
        len(shape) == 2
    ):  # one of floats has a row for each entity, unless it is as large as a picture
        return reading == "codes" or view.readings[name] == "heatmap"
    return not isinstance(part, spaces.MultiDiscrete)


def reads_grids(learner: object) -> bool:
    """With a network that is given even small pictures of few values as grids, unlike `board`."""
    return getattr(learner, "network", "") in ("grid", "tuples")


def choose_readings(view: View, game_info: GameInfo, kind: str, learner: object) -> tuple[str, ...]:
    found = dict(view.readings)
    for name, part in view.sources.items():
        grid = as_grid(part, view.settings.layout)
        only = len(view.sources) == 1 and found[name] != "picture"
        if reads_grids(learner) and grid and (only or _is_grid(view, name)):
            unscaled = name in game_info.binary or not _is_float(part)
            found[name] = "heatmap" if not unscaled else "planes" if _is_float(part) else grid
        elif found[name] == "heatmap" and name in game_info.shaded:
            found[name] = "picture"
        elif kind != "list" and isinstance(learner, TorsoSettings) and _kind(view, name) == "table":
            found[name] = "entities"
    return tuple(found.values())


def choose_learner(name: str, spec: GameSpec) -> str | None:
    """Replay gets more from each step, which pays where steps are dear."""
    layout, (pace, _, kind) = spec.actions, name.partition("-")
    if spec.seats > 1:
        return None
    if layout.is_bounded_box and kind == "list" and pace != "quick":
        return "sac"
    few_actions = not len(layout.low) and math.prod(layout.sizes.tolist()) <= _MOST_ACTIONS
    return "dqn" if pace == "slow" and few_actions else None


def is_countable(view: View, game_info: GameInfo) -> bool:
    """Whether the same observation comes up again and again, so that visits can be counted."""
    return game_info.spec.seats == 1 and all(
        name in game_info.binary or (not _is_float(part) and _kind(view, name) != "image")
        for name, part in view.sources.items()
    )


def _is_float(part: Space[Any]) -> bool:
    return np.dtype(part.dtype).kind == "f"
