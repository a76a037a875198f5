"""What a run's files say of it, thinned for drawing and judging. A missing log is left empty."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from playfield.runs.config.sources import read_config
from playfield.runs.store import folder
from playfield.runs.store.csv_files import LogReader, column_key, read_log, unreadable

SHARE_OF_COPIES = 0.9
"""That must have ended a game before there is a score, as the first to end are the short ones."""

_POINTS, _GAMES_A_POINT = 200, 5
_SAMPLED_GAMES, _GAMES_NEVER_SKIPPED = 3000, 100
_OPTIONAL_COLUMNS = ("length", "truncated", "level")
_GAME = np.dtype([(name, float) for name in ("step", "score", *_OPTIONAL_COLUMNS)])
_NOT_A_SETTING = ("seed", "cores", "threads", "checkpoint_seconds", "game.workers")


@dataclass(frozen=True)
class History:
    path: Path
    game: str
    algo: str
    settings: dict[str, Any]
    curve: np.ndarray
    """[points, 3]: the mean step, minute and score of the games in each stretch."""
    series: dict[str, np.ndarray]
    """[points, 2]: the step and value of the games' `length`, and of each logged metric."""
    spent: dict[str, float]
    """Seconds, by what they went on."""


def read_history(path: Path) -> History:
    config = read_config(path / folder.CONFIG)
    settings = config.run | {
        f"{part}.{k}": v for part in ("game", "algo") for k, v in getattr(config, part).items()
    }
    if isinstance(settings.get("game.arg"), dict):
        settings |= {f"game.arg.{key}": value for key, value in settings.pop("game.arg").items()}
    metrics, (curve, lengths) = read_metrics(path), _curves(path / "episodes.csv")
    spent = {name: rows[:, 1].sum() for name, rows in metrics.items() if name.endswith("_seconds")}
    return History(
        path,
        str(settings.pop("game.name", "an unnamed game")),
        str(settings.get("algo.name", "")),
        {key: value for key, value in settings.items() if key not in _NOT_A_SETTING},
        curve,
        metrics | ({"length": lengths} if len(lengths) else {}),
        {name.removesuffix("_seconds"): total for name, total in spent.items() if total > 0},
    )


def read_metrics(run: Path) -> dict[str, np.ndarray]:
    """For each column of metrics.csv that has numbers, [rows, 2]: the step and the value."""
    if not _has_text(path := run / "metrics.csv"):
        return {}
    found = defaultdict(list)
    with read_log(path) as rows:
        names, steps = list(map(column_key, rows.columns)), rows.index("step")
        for row in rows:
            step = rows.number(row, steps)
            for place, name in enumerate(names):
                if math.isfinite(step + (value := rows.number(row, place))):
                    found[name].append((step, value))
    return {name: np.array(sorted(points)) for name, points in found.items()}


def sample_games(run: Path, steps: int) -> np.ndarray:
    """A few thousand of the games in `steps` steps, by `step`, `score`, `length`, `truncated` and
    the number of the `level`. They are spread evenly over the steps, so that the many short games
    of a run's start do not crowd out the few long ones of its end."""
    games: list[tuple[float, ...]] = []
    if _has_text(path := run / "episodes.csv"):
        with read_log(path) as rows:
            unread = iter(rows)
            places = _places(rows, ("step", "score"), _OPTIONAL_COLUMNS)
            levels: dict[str, int] = {}
            usual_length, skip = 1.0, 0
            while row := next(islice(unread, skip, None), None):
                step, score, length, truncated = (rows.number(row, place) for place in places[:4])
                if not math.isfinite(step + score):
                    continue
                level = levels.setdefault("".join(row[places[4] :][:1]), len(levels))
                games.append((step, score, length, truncated, level))
                usual_length += (max(1.0, length) - usual_length) / min(len(games), 5)
                if len(games) >= _GAMES_NEVER_SKIPPED:
                    skip = round(steps / _SAMPLED_GAMES / usual_length)
    sample = np.array(games, _GAME)
    return sample[np.argsort(sample["step"], kind="stable")]


def scores_until(run: Path, step: float) -> Iterator[float]:
    """Of the games that had ended by then."""
    games = _numbers(run / "episodes.csv", "step", "score")
    return (score for ended, score in games if ended <= step)


def _has_text(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _places(rows: LogReader, needed: Sequence[str], optional: Sequence[str]) -> list[int]:
    """An optional column that is missing gets a place beyond the last."""
    names = list(map(column_key, rows.columns))
    others = [names.index(name) if name in names else len(names) for name in optional]
    return [*map(rows.index, needed), *others]


def _numbers(path: Path, *columns: str, optional: Sequence[str] = ()) -> Iterator[list[float]]:
    """From each row that has a number in all of `columns`. The optional ones may be NaN."""
    if not _has_text(path):
        return
    with read_log(path) as rows:
        places, found, other = _places(rows, columns, optional), False, None
        for row in rows:
            values = [rows.number(row, place) for place in places]
            if all(map(math.isfinite, values[: len(columns)])):
                found = True
                yield values
            else:
                other = row
    if other and not found:
        raise unreadable(path, f"no row has numbers for {', '.join(columns)}, as in {other[:8]}")


def _curves(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Of the step, minute and score, and of the step and length."""
    games = _numbers(path, "step", "seconds", "score", optional=("length", "copy"))
    values: np.ndarray = np.fromiter(games, np.dtype((float, 5)))
    values[:, 1] /= 60
    if not len(values):
        return np.zeros((0, 3)), np.zeros((0, 2))
    values = _with_first_games_together(values[:, :4], values[:, 4])
    # Stretches of equal steps, so that the long games late in a run get their share of the points.
    points = min(_POINTS, len(values) // _GAMES_A_POINT + 1)
    bins = (values[:, 0] / max(1.0, values[:, 0].max()) * points).clip(0, points - 1).astype(int)
    bins = _merge_sparse(np.bincount(bins))[bins]
    sums = np.column_stack([np.bincount(bins, column) for column in values.T])
    means = sums / np.bincount(bins)[:, None]
    return means[:, :3], means[np.isfinite(means[:, 3])][:, [0, 3]]


def _with_first_games_together(values: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """The first games to end are the short ones. So until nearly every copy has ended one, each
    copy counts once, and all at the same step."""
    if np.isnan(copies).any():
        return values
    firsts = np.sort(np.unique(copies, return_index=True)[1])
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
