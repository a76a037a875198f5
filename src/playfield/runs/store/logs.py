"""A run's CSV files, and their copy for TensorBoard."""

import contextlib
import csv
import importlib.util
import logging
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np

from playfield.core import limits
from playfield.core.errors import missing_extra
from playfield.core.game import EpisodeResults, GameSpec
from playfield.core.storage import replacing, writing
from playfield.runs.store.csv_files import as_text, column_key, line, quote, read_log

log = logging.getLogger("playfield")

_LAST_ROW_BYTES = 65_536


class CsvLog:
    """Goes on from a checkpoint: the rows of later steps are dropped, and every other is kept."""

    def __init__(self, path: Path, columns: Sequence[str], size: int, step: int) -> None:
        """`size` is what `sync` gave for the checkpoint at `step`."""
        self._path, self._title, self._places = path, "", list(range(len(columns)))
        header = columns = [as_text(name) for name in columns]
        with writing(path):
            if not size or not path.exists() or not path.stat().st_size:
                if size:
                    log.warning("%s has lost its rows since the checkpoint. It starts anew.", path)
                path.write_bytes(_encode(line(header)))
            elif _is_as_written(path, header := _with_later_columns(path, header), size, step):
                os.truncate(path, size)
            else:
                self._title, header, self._places = _rewrite(path, columns, step)
            self._file = path.open("ab")
        self._header = header

    def add_columns(self, names: Sequence[str]) -> None:
        """The rows to come have a cell for each. One that is new is empty in the rows so far."""
        header = list(self._header)
        for name in map(as_text, names):
            free = [i for i, x in enumerate(header) if x == name and i not in self._places]
            self._places.append(free[0] if free else len(header))
            header += [] if free else [name]
        if header != self._header:
            self.close()
            _widen(self._path, self._title, self._header, header)
            with writing(self._path):
                self._header, self._file = header, self._path.open("ab")

    def add(self, rows: Iterable[Sequence[Any]]) -> None:
        """Any text in them is quoted already."""
        if self._places != list(range(len(self._header))):
            rows = map(self._under_headings, rows)
        with writing(self._path):
            self._file.write(_encode("".join(",".join(map(str, row)) + "\n" for row in rows)))
            self._file.flush()

    def _under_headings(self, row: Sequence[Any]) -> list[Any]:
        cells = dict(zip(self._places, row, strict=True))
        return [cells.get(place, "") for place in range(len(self._header))]

    def sync(self) -> int:
        """Put every row on disk, and return the file's size."""
        with writing(self._path):
            os.fsync(self._file.fileno())
            return os.fstat(self._file.fileno()).st_size

    def close(self) -> None:
        with contextlib.suppress(OSError):  # a full disk has been reported already
            self._file.close()


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _with_later_columns(path: Path, header: list[str]) -> list[str]:
    """The file's own header, if that only goes on beyond this one."""
    with path.open("rb") as file:
        first = file.readline(_LAST_ROW_BYTES).decode(errors="surrogateescape")
    goes_on = first.startswith(line(header)[:-1] + ",") and "\r" not in first
    return next(csv.reader([first])) if goes_on else header


def _widen(path: Path, title: str, header: Sequence[str], wider: Sequence[str]) -> None:
    """It does not parse the rows, which may be millions."""
    end, in_quotes = b"," * (len(wider) - len(header)) + b"\n", 0
    with replacing(path) as partial, path.open("rb") as old, partial.open("wb") as new:
        old.seek(len(_encode(title + line(header))))
        new.write(_encode(title + line(wider)))
        for text in old:
            in_quotes ^= text.count(b'"') & 1
            new.write(text if in_quotes else text[:-1] + end)


def _is_as_written(path: Path, header: Sequence[str], size: int, step: int) -> bool:
    """Whether the rows of later steps are just those after `size`. It reads only the file's end."""
    first = _encode(line(header))
    with path.open("rb") as file:
        if file.read(len(first)) != first or size < len(first):
            return False
        file.seek(start := max(len(first) - 1, size - _LAST_ROW_BYTES))
        before = file.read(size - start)
        last = re.search(rb"\n(\d+),[^\r\n]*\n\Z", before)
        if len(before) != size - start or not (int(last[1]) <= step if last else before == b"\n"):
            return False
        return all((later := re.match(rb"(\d+),", row)) and int(later[1]) > step for row in file)


def _rewrite(path: Path, columns: Sequence[str], step: int) -> tuple[str, list[str], list[int]]:
    """Put a log that was edited, or that has other columns, into the form that rows are added in.

    Returns the text above its header, the header, which keeps every column that it had, and the
    place of each of `columns`.
    """
    with replacing(path) as partial, read_log(path) as old, partial.open("wb") as new:
        header, places = _merge_columns(old.columns, columns)
        new.write(_encode("".join(old.title) + line(header)))
        own = {place for place, name in zip(places, columns, strict=True) if name != "level"}
        steps, gained = old.index("step"), [""] * (len(header) - len(old.columns))
        for row in old:
            row += [""] * (len(old.columns) - len(row))
            cells = [old.plain(cell) if i in own else cell for i, cell in enumerate(row)]
            if not _is_later(cells[steps], step):
                cells[len(old.columns) : len(old.columns)] = gained
                new.write(_encode(line(map(as_text, cells))))
    return "".join(old.title), header, places


def _merge_columns(found: Sequence[str], wanted: Sequence[str]) -> tuple[list[str], list[int]]:
    header, places = list(map(as_text, found)), []
    free: list[str | None] = [column_key(name) for name in found]
    for name in wanted:
        if column_key(name) in free:
            places.append(free.index(column_key(name)))
            free[places[-1]], header[places[-1]] = None, name
        else:
            places.append(len(header))
            header.append(name)
    return header, places


def _is_later(cell: str, step: int) -> bool:
    """A step that was rounded, as in 1.23E+06, counts only if it is later however it was."""
    try:
        value = Decimal(cell)
        return value - Decimal("0.5").scaleb(int(value.as_tuple().exponent)) > step
    except (ArithmeticError, ValueError):
        return False


class EpisodeLog(CsvLog):
    def __init__(self, run: Path, spec: GameSpec, size: int, *, step: int) -> None:
        self._levels = np.array([quote(as_text(name)) for name in spec.levels or ("",)])
        objectives = (
            [f"score_{name}" for name in spec.objectives] if len(spec.objectives) > 1 else []
        )
        columns = ["step", "score", "length", "seconds", "copy", "level", "truncated"]
        super().__init__(run / "episodes.csv", [*columns, *objectives, *spec.metrics], size, step)
        self._own_columns, self._info = len(self._places), list[str]()

    def add_games(self, batches: Sequence[tuple[int, EpisodeResults]], seconds: float) -> None:
        if not batches:
            return
        games = EpisodeResults.joined([games for _, games in batches])
        count = len(games.copy)
        columns = [
            np.repeat([step for step, _ in batches], [len(games.copy) for _, games in batches]),
            games.totals,
            games.length,
            np.full(count, f"{seconds:.2f}"),
            games.copy,
            self._levels[games.level],
            games.truncated.astype(int),
            *(games.score[:, 0].T if games.score.shape[2] > 1 else ()),
            *games.metrics.values(),
        ]
        cells = [column.tolist() for column in columns]
        self._make_room(games.info)
        for name in self._info:
            values = games.info[name][:, 0].tolist() if name in games.info else [math.nan] * count
            cells.append(["" if math.isnan(value) else value for value in values])
        self.add(zip(*cells, strict=True))

    def _make_room(self, info: Iterable[str]) -> None:
        """A number in a game's `info` gets a column when it first appears."""
        new = [name for name in info if name not in self._info]
        absent = [name for name in new if as_text(name) not in self._header]
        room = max(0, self._own_columns + limits.INFO_METRICS - len(self._header))
        if new := [name for name in new if name not in absent[room:]]:
            self.add_columns(new)
            self._info += new


class MetricLog(CsvLog):
    def __init__(
        self, run: Path, names: Sequence[str], size: int, board_from: int | None, *, step: int
    ) -> None:
        """`board_from` is the step from which to log for TensorBoard too, if at all."""
        self._names = list(names)
        super().__init__(run / "metrics.csv", ["step", *names], size, step)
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
