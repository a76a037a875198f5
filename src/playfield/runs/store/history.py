"""What a run's files say of it, thinned for drawing. A log that is missing is left empty."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from playfield.runs.config.sources import read_config
from playfield.runs.stats import SHARE_OF_COPIES
from playfield.runs.store import folder
from playfield.runs.store.csv_files import column_key, read_log, unreadable

_POINTS, _GAMES_A_POINT = 200, 5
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
    return History(
        path,
        str(settings.pop("game.name", "an unnamed game")),
        str(settings.get("algo.name", "")),
        {key: value for key, value in settings.items() if key not in _NOT_A_SETTING},
        _curve(path / "episodes.csv"),
        _spent(path / "metrics.csv"),
    )


def scores_until(run: Path, step: float) -> Iterator[float]:
    """Of the games that had ended by then."""
    games = _numbers(run / "episodes.csv", "step", "score")
    return (score for ended, score in games if ended <= step)


def _has_text(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _numbers(path: Path, *columns: str) -> Iterator[list[float]]:
    """From each row that has a number in all of these columns."""
    if not _has_text(path):
        return
    with read_log(path) as rows:
        places, found, other = list(map(rows.index, columns)), False, None
        for row in rows:
            if all(map(math.isfinite, values := [rows.number(row, place) for place in places])):
                found = True
                yield values
            else:
                other = row
    if other and not found:
        raise unreadable(path, f"no row has numbers for {', '.join(columns)}, as in {other[:8]}")


def _spent(path: Path) -> dict[str, float]:
    if not _has_text(path):
        return {}
    with read_log(path) as rows:
        names = dict(enumerate(map(column_key, rows.columns)))
        totals = {place: 0.0 for place, name in names.items() if name.endswith("_seconds")}
        for row in rows:
            for place in totals:
                totals[place] += np.nan_to_num(rows.number(row, place))
    return {names[i].removesuffix("_seconds"): total for i, total in totals.items() if total > 0}


def _curve(path: Path) -> np.ndarray:
    games = _numbers(path, "step", "seconds", "score")
    values: np.ndarray = np.fromiter(games, np.dtype((float, 3)))
    values[:, 1] /= 60
    if not len(values):
        return np.zeros((0, 3))
    values = _with_first_games_together(path, values)
    # Stretches of equal steps, so that the long games late in a run get their share of the points.
    points = min(_POINTS, len(values) // _GAMES_A_POINT + 1)
    bins = (values[:, 0] / max(1.0, values[:, 0].max()) * points).clip(0, points - 1).astype(int)
    bins = _merge_sparse(np.bincount(bins))[bins]
    sums = np.column_stack([np.bincount(bins, column) for column in values.T])
    return np.asarray(sums / np.bincount(bins)[:, None])


def _with_first_games_together(path: Path, values: np.ndarray) -> np.ndarray:
    """The first games to end are the short ones. So until nearly every copy has ended one, each
    copy counts once, and all at the same step."""
    with read_log(path) as rows:
        if "copy" not in map(column_key, rows.columns):
            return values
    copies = np.fromiter(_numbers(path, "step", "seconds", "score", "copy"), np.dtype((float, 4)))
    if len(copies) != len(values):
        return values
    firsts = np.sort(np.unique(copies[:, 3], return_index=True)[1])
    firsts = firsts[: math.ceil(SHARE_OF_COPIES * len(firsts))]
    values[firsts, :2] = values[firsts[-1], :2]
    return np.concatenate([values[firsts], values[firsts[-1] + 1 :]])


def _merge_sparse(counts: np.ndarray) -> np.ndarray:
    """The point that each stretch belongs to. One with too few games joins its neighbour."""
    points, point, games = np.zeros(len(counts), int), 0, 0
    for stretch, count in enumerate(counts):
        points[stretch], games = point, games + count
        if games >= _GAMES_A_POINT:
            point, games = point + 1, 0
    return np.minimum(points, max(0, point - 1))
