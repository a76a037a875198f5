"""What a run's files say of it, thinned for drawing. Whatever cannot be read is left empty."""

import csv
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from playfield.runs import folder
from playfield.runs.layers import read_config

_POINTS = 200
_NOT_A_SETTING = ("seed", "cores", "threads", "checkpoint_seconds", "game.workers")


@dataclass(frozen=True)
class History:
    path: Path
    game: str
    algo: str
    settings: dict[str, Any]
    curve: np.ndarray
    """[points, 3]: the mean step, minute and score of the games in each stretch."""
    spent: dict[str, float]
    """Seconds, by what they went on."""


def read_history(path: Path) -> History:
    config = read_config(path / folder.CONFIG)
    settings = config.run | {
        f"{part}.{k}": v for part in ("game", "algo") for k, v in getattr(config, part).items()
    }
    spent = Counter[str]()
    for row in _rows(path / "metrics.csv"):
        phases = (name for name in row if name and name.endswith("_seconds"))
        spent.update(
            {name.removesuffix("_seconds"): np.nan_to_num(_number(row[name])) for name in phases}
        )
    return History(
        path,
        str(settings.pop("game.name", "an unnamed game")),
        str(settings.get("algo.name", "")),
        {key: value for key, value in settings.items() if key not in _NOT_A_SETTING},
        _curve(path / "episodes.csv"),
        {name: seconds for name, seconds in spent.items() if seconds > 0},
    )


def _rows(path: Path) -> Iterator[dict[str, Any]]:
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            yield from csv.DictReader(file)
    except (OSError, ValueError, csv.Error):
        return


def _number(text: Any) -> float:
    try:
        return float(text) if math.isfinite(float(text)) else math.nan
    except (TypeError, ValueError):
        return math.nan


def _curve(path: Path) -> np.ndarray:
    games = (
        (_number(r.get("step")), _number(r.get("seconds")) / 60, _number(r.get("score")))
        for r in _rows(path)
    )
    values: np.ndarray = np.fromiter(games, np.dtype((float, 3)))
    values = values[np.isfinite(values).all(axis=1)]
    if not len(values):
        return np.zeros((0, 3))
    # Stretches of equal steps, so that the long games late in a run get their share of the points.
    bins = (
        (values[:, 0] / max(1.0, values[:, 0].max()) * (min(_POINTS, len(values) // 5 + 2) - 1))
        .clip(0)
        .astype(int)
    )
    counts = np.bincount(bins)
    sums = np.column_stack([np.bincount(bins, column) for column in values.T])
    return np.asarray(sums[counts > 0] / counts[counts > 0, None])
