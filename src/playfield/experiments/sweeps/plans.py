"""The settings that a sweep compares: each learner at each point of a grid."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.core.settings import plain_keys
from playfield.games.settings import FIELDS
from playfield.runs.config.settings import RunSettings
from playfield.runs.config.sources import ConfigSource, merge

_FIXED = ("seed", "cores", "algo.name", "game.name", "game.arg")


@dataclass(frozen=True)
class Setting:
    algo: str
    changes: dict[str, Any]
    """By keys such as algo.lr, game.sticky and steps."""

    @property
    def label(self) -> str:
        changes = (
            f"{key.removeprefix('algo.').replace('_', '-')}={v}" for key, v in self.changes.items()
        )
        return " ".join([self.algo, *changes])

    def flags(self, common: ConfigSource, seed: int) -> ConfigSource:
        own = ConfigSource({"seed": seed, "cores": 1}, algo={"name": self.algo})
        if common.run.get("device", "auto") == "auto":  # a run on every core could fill a GPU
            own.run["device"] = "cpu"
        for key, value in self.changes.items():
            section, _, name = key.partition(".")
            getattr(own, section if name else "run")[name or key] = value
        return merge([common, own])


def read_grid(words: Sequence[str]) -> dict[str, list[str]]:
    """The values of each KEY=A,B. A key with no section is the run's, the game's or else the
    learner's."""
    axes: dict[str, list[str]] = {}
    for word in words:
        written, _, values = word.partition("=")
        (key,) = plain_keys({written.strip().removeprefix("--"): None})
        if "." not in key and key not in (*RunSettings.__dataclass_fields__, "preset"):
            key = f"game.{key}" if key in FIELDS else f"algo.{key}"
        if (
            not values
            or key in (*_FIXED, *axes)
            or key.rpartition(".")[0] not in ("", "game", "algo")
        ):
            raise BadInputError(
                f"--grid cannot be '{word}'. It takes each KEY=A,B once, as in algo.lr=0.001,0.01 "
                "or algo.hidden=64+64,128. For seeds and learners use --seeds and --algo."
            )
        is_list = key.rpartition(".")[2] in (
            "hidden",
            "channels",
            "weights",
            "crop",
            "levels",
            "opponents",
        )
        axes[key] = list(dict.fromkeys(v.strip() for v in values.split(",")))
        axes[key] = [value.replace("+", ",") for value in axes[key]] if is_list else axes[key]
    check_size(axes, 1)
    return axes


def check_size(axes: Mapping[str, Sequence[str]], runs_a_point: int) -> None:
    if math.prod(map(len, axes.values())) * runs_a_point > limits.SWEEP_RUNS:
        raise BadInputError(
            f"That is over {limits.SWEEP_RUNS:,} runs. Ask for fewer values, seeds or trials."
        )


def grid_settings(algos: Sequence[str], axes: Mapping[str, Sequence[str]]) -> list[Setting]:
    points = product(algos, *axes.values())
    return [Setting(algo, dict(zip(axes, values, strict=True))) for algo, *values in points]
