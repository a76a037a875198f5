"""What an agent for Kaggle's Hungry Geese or ConnectX is called with, and what it may import."""

import importlib.util
import sys
from typing import Any

import numpy as np

from playfield.policies.user import kaggle_helpers
from playfield.policies.user.kaggle_helpers import Struct

GAME, CONNECT_FOUR = "hungry-geese", "connect-four"
CONFIGURATION = {
    "rows": 7,
    "columns": 11,
    "episodeSteps": 200,
    "hunger_rate": 40,
    "min_food": 2,
    "max_length": 99,
    "actTimeout": 1,
    "runTimeout": 1200,
}
_DIRECTIONS = {"NORTH": 0, "EAST": 1, "SOUTH": 2, "WEST": 3}
_HELPERS = "kaggle_environments.envs.hungry_geese.hungry_geese"


def arguments(obs: dict[str, Any], facts: dict[str, Any]) -> tuple[Struct, Struct]:
    *planes, food = obs["board"]
    geese = [np.argsort(-plane)[: plane.max()].tolist() for plane in planes]
    seat = int(obs["seat"])
    observation = {
        "geese": geese[-seat:] + geese[:-seat],
        "food": np.flatnonzero(food).tolist(),
        "index": seat,
        "step": int(obs["clock"][0]),
        "remainingOverageTime": 60,
    }
    return Struct(observation, obs), Struct(CONFIGURATION, facts)


def connectx_arguments(planes: np.ndarray, seat: int) -> tuple[Struct, Struct]:
    board = (planes[0] * (1 + seat) + planes[1] * (2 - seat)).ravel().tolist()
    observation = {"board": board, "mark": 1 + seat, "step": int(planes.sum())}
    configuration = {"rows": 6, "columns": 7, "inarow": 4, "actTimeout": 2, "timeout": 2}
    return Struct(observation | {"remainingOverageTime": 60}), Struct(configuration)


def number_of(action: Any) -> Any:
    return _DIRECTIONS.get(action) if isinstance(action, str) else action


def offer_helpers() -> None:
    """Stand in for Kaggle's package, which cannot be installed beside a current Gymnasium."""
    package = _HELPERS.partition(".")[0]
    if package in sys.modules or importlib.util.find_spec(package):
        return

    parts = _HELPERS.split(".")
    for name in [f"{package}.helpers", *(".".join(parts[:n]) for n in range(1, len(parts) + 1))]:
        sys.modules[name] = kaggle_helpers
        setattr(kaggle_helpers, name.rpartition(".")[2], kaggle_helpers)
