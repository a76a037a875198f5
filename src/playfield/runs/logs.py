"""A run's CSV files, and their copy for TensorBoard."""

import contextlib
import csv
import importlib.util
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from playfield.core.errors import missing_extra
from playfield.core.game import Finished, GameSpec
from playfield.core.storage import writing

log = logging.getLogger("playfield")


class CsvLog:
    """Appends from the size that a checkpoint recorded, dropping any rows written after it."""

    def __init__(self, path: Path, columns: Sequence[str], size: int) -> None:
        self._path = path
        with writing(path):
            found = path.stat().st_size if path.exists() else 0
            if found < size:
                log.warning(
                    "%s has lost rows since the checkpoint. New rows follow what is left.", path
                )
            elif found:
                os.truncate(path, size)
            self._file = path.open("a", newline="", encoding="utf-8")
        self._writer = csv.writer(self._file, lineterminator="\n")
        if not min(found, size):
            self.add([columns])

    def add(self, rows: Iterable[Sequence[Any]]) -> None:
        with writing(self._path):
            self._writer.writerows(rows)
            self._file.flush()

    def sync(self) -> int:
        """Put every row on disk, and return the file's size."""
        with writing(self._path):
            os.fsync(self._file.fileno())
            return os.fstat(self._file.fileno()).st_size

    def close(self) -> None:
        with contextlib.suppress(OSError):  # a full disk has been reported already
            self._file.close()


class EpisodeLog(CsvLog):
    def __init__(self, run: Path, spec: GameSpec, size: int) -> None:
        self._levels = np.array(spec.levels or ("",))
        objectives = (
            [f"score_{name}" for name in spec.objectives] if len(spec.objectives) > 1 else []
        )
        columns = ["step", "score", "length", "seconds", "copy", "level", "truncated"]
        super().__init__(run / "episodes.csv", [*columns, *objectives, *spec.metrics], size)

    def add_games(self, batches: Iterable[tuple[int, Finished]], seconds: float) -> None:
        rows: list[tuple[Any, ...]] = []
        for step, games in batches:
            count = len(games.copy)
            objectives = list(games.score[:, 0].T) if games.score.shape[2] > 1 else []
            columns = [
                np.full(count, step),
                games.totals,
                games.length,
                np.full(count, f"{seconds:.2f}"),
                games.copy,
                self._levels[games.level],
                games.truncated.astype(int),
                *objectives,
                *games.metrics.values(),
            ]
            rows += zip(*(column.tolist() for column in columns), strict=True)
        self.add(rows)


class MetricLog(CsvLog):
    def __init__(self, run: Path, names: Sequence[str], size: int, board_from: int | None) -> None:
        """`board_from` is the step from which to log for TensorBoard too, if at all."""
        self._names = list(names)
        super().__init__(run / "metrics.csv", ["step", *names], size)
        self._board: Any = None
        if board_from is not None:
            from torch.utils.tensorboard import SummaryWriter

            self._board = SummaryWriter(str(run / "tensorboard"), purge_step=board_from + 1)

    def add_metrics(self, step: int, values: Mapping[str, float | None]) -> None:
        known = {name: value for name, value in values.items() if value is not None}
        self.add([[step, *(f"{known[name]:.9g}" if name in known else "" for name in self._names)]])
        if self._board:
            for name, value in known.items():
                self._board.add_scalar(name, value, step)

    def sync(self) -> int:
        if self._board:
            self._board.flush()
        return super().sync()

    def close(self) -> None:
        if self._board:
            self._board.close()
        super().close()


def check_tensorboard() -> None:
    if importlib.util.find_spec("tensorboard") is None:
        raise missing_extra("--tensorboard", "tensorboard")
