"""The text of a run's CSV logs: as Playfield writes it, and as a spreadsheet saves it again."""

import csv
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from playfield.core.errors import BadInputError

_SEPARATORS = ",;\t|"
_SAMPLE_LINES = 200
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,]\d{3})+")
_SPACES = re.compile(r"(?<=\d)[ '\u2019\xa0\u202f](?=\d{3})")


def as_text(name: str) -> str:
    """The name in a form that no spreadsheet takes for a formula."""
    is_formula = name.startswith(("\t", "\r")) or name.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{name}" if is_formula and not (_NUMBER.fullmatch(name) or name == "-inf") else name


def quote(cell: str) -> str:
    # Before Python 3.13, csv.writer leaves a carriage return bare unless lines end with one.
    return '"' + cell.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', cell) else cell


def line(cells: Iterable[str]) -> str:
    return ",".join(map(quote, cells)) + "\n"


def column_key(heading: str) -> str:
    return heading.strip().lstrip("'").strip().casefold()


class LogReader:
    """Streams the rows under the first line that has a `step` column."""

    def __init__(self, path: Path, file: TextIO) -> None:
        self._path, self._cut_short = path, False
        sample = list(itertools.islice(file, _SAMPLE_LINES))
        start, separator = self._find_header(sample)
        self.title = [text for text in sample[:start] if not text.startswith("sep=")]
        """The lines above the header."""
        lines = self._watched(itertools.chain(sample[start:], file))
        self._rows = csv.reader(lines, delimiter=separator)
        self.columns = next(self._rows)
        self._decimal = _decimal_mark(sample[start + 1 :], separator)

    def _find_header(self, sample: Sequence[str]) -> tuple[int, str]:
        for (number, text), separator in itertools.product(enumerate(sample), _SEPARATORS):
            cells = [column_key(cell.strip(' "\r\n')) for cell in text.split(separator)]
            if "step" in cells and len(cells) > 1:
                return number, separator
        cause = "is not UTF-8 text" if "\0" in "".join(sample[:1]) else "has no column 'step'"
        raise unreadable(self._path, f"it {cause}")

    def _watched(self, lines: Iterable[str]) -> Iterator[str]:
        for text in lines:
            self._cut_short = not text.endswith(("\n", "\r"))
            yield text

    def __iter__(self) -> Iterator[list[str]]:
        """Without empty rows, and without a last row that a kill cut short."""
        for row in self._rows:
            if any(row) and not (self._cut_short and len(row) < len(self.columns)):
                yield row

    def index(self, name: str) -> int:
        try:
            return list(map(column_key, self.columns)).index(name)
        except ValueError:
            raise unreadable(self._path, f"it has no column '{name}'") from None

    def plain(self, cell: str) -> str:
        """A number with a decimal point and no groups of digits. Other text stays as it is."""
        if cell.lstrip("-").replace(".", "", self._decimal == ".").isdecimal():
            return cell
        digits = _SPACES.sub("", cell.strip()).replace("\u2212", "-")
        if not _NUMBER.fullmatch(digits):
            return cell
        group = "," if self._decimal == "." else "."
        whole, mark, rest = digits.partition(self._decimal)
        if _GROUPED.fullmatch(whole):
            whole = whole.replace(group, "")
        return whole + "." * len(mark) + rest

    def number(self, row: Sequence[str], index: int) -> float:
        """NaN where the cell holds no finite number."""
        try:
            value = float(self.plain(row[index]))
        except (IndexError, ValueError):
            return math.nan
        return value if math.isfinite(value) else math.nan


def _decimal_mark(lines: Sequence[str], separator: str) -> str:
    """The mark in most of the numbers that can be read only one way, as 1,234 cannot."""
    cells = (cell.strip() for row in csv.reader(lines, delimiter=separator) for cell in row)
    marks = [
        "," if cell.rfind(",") > cell.rfind(".") else "."
        for cell in cells
        if _NUMBER.fullmatch(cell) and re.search("[.,]", cell) and not _is_ambiguous(cell)
    ]
    return max(",." if separator == ";" else ".,", key=marks.count)


def _is_ambiguous(number: str) -> bool:
    return bool(_GROUPED.fullmatch(number)) and not ("," in number and "." in number)


def unreadable(path: Path, cause: str) -> BadInputError:
    return BadInputError(
        f"Cannot read {path}: {cause}. Save it as CSV in UTF-8, with its own header, or move it "
        "out of the run's folder."
    )


@contextmanager
def read_log(path: Path) -> Iterator[LogReader]:
    try:
        file = path.open(newline="", encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        try:
            yield LogReader(path, file)
        except csv.Error as error:
            raise unreadable(path, str(error)) from None
