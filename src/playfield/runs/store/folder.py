"""A run's folder, and the lock that lets only one process write to it."""

import itertools
import re
from pathlib import Path
from typing import Self

import filelock

from playfield.core.errors import BadInputError
from playfield.core.storage import PARTIAL_SUFFIX, discard, is_clutter

CONFIG = "config.toml"
AGENT = "agent.safetensors"
BEST = "best.safetensors"
_LOCK = ".lock"
_RUNS = Path("runs")


def is_run(path: Path) -> bool:
    return (path / CONFIG).is_file()


def check_unused(path: Path) -> None:
    if path.is_file():
        raise BadInputError(f"{path} is a file. Give --out a new or empty folder.")
    # A run that was killed before it wrote its config leaves only these.
    leftovers = (_LOCK, f".{CONFIG}{PARTIAL_SUFFIX}")
    if path.is_dir() and not all(x.name in leftovers or is_clutter(x) for x in path.iterdir()):
        cure = "add --resume to continue that run" if is_run(path) else "empty it yourself"
        raise BadInputError(f"{path} is not empty. Choose another --out, or {cure}.")


class RunFolder:
    """Locked until closed. The system drops the lock if the process is killed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = filelock.FileLock(path / _LOCK, timeout=0)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise BadInputError(
                f"Another process is writing to {path}. Wait for it to end, or stop it first."
            ) from None
        except OSError as error:
            raise _unwritable(path, error) from None

    @classmethod
    def create(cls, out: Path | None, game: str, algo: str) -> Self:
        try:
            path = out or _next_numbered(game, algo)
            path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise _unwritable(out or _RUNS, error) from None
        folder = cls(path)
        try:
            check_unused(path)  # again, now that nobody else can be filling it
        except BadInputError:
            folder.close()
            raise
        return folder

    def remove_partial_files(self) -> None:
        for partial in self.path.rglob(f".*{PARTIAL_SUFFIX}"):
            discard(partial)

    def close(self) -> None:
        self._lock.release()


def _unwritable(path: Path, error: OSError) -> BadInputError:
    return BadInputError(f"Cannot write to {path}: {error.strerror}. Choose another --out.")


def short_name(name: str) -> str:
    """For use in a folder's name."""
    last = re.split(r"[:/\\]", name.rstrip("/"))[-1]
    return re.sub(r"[^0-9A-Za-z_]+", "-", last).strip("-").lower() or "game"


def _next_numbered(game: str, algo: str) -> Path:
    stem = f"{short_name(game)}-{algo}"
    taken = [int(path.name[-3:]) for path in _RUNS.glob(f"{stem}-[0-9][0-9][0-9]")]
    for number in itertools.count(max(taken, default=0) + 1):
        try:
            (path := _RUNS / f"{stem}-{number:03d}").mkdir(parents=True)
        except FileExistsError:
            if not path.exists():
                raise
        else:
            return path
    raise AssertionError
