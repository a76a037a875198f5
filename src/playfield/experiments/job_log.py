"""A folder of independent jobs, which remembers what was asked and which are done."""

import itertools
import json
import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from playfield.core.errors import BadInputError, RunError
from playfield.core.storage import is_clutter, patiently, write_bytes, writing
from playfield.runs.fingerprint import Fingerprint, changed_files, fingerprint_files
from playfield.runs.store.folder import RunFolder, is_run

log = logging.getLogger("playfield")

T = TypeVar("T")

BEST = "best.toml"
_VERSION = 1


class _Stored(msgspec.Struct):
    version: int
    asked: dict[str, Any]
    done: dict[str, Any]
    files: Fingerprint | None = None
    """Of the user's own, which the results depend on. Not every journal has it."""


class JobLog:
    def __init__(self, path: Path, asked: dict[str, Any], files: Sequence[Path]) -> None:
        self.folder, self._path, self._files = path.parent, path, files
        self._fingerprint = fingerprint_files(files)
        asked = json.loads(json.dumps(asked, default=str))
        self._stored = _Stored(_VERSION, asked, {}, self._fingerprint)
        if path.is_file():
            self._stored.done = self._still_valid(self._read())
        self.done = self._stored.done

    def _still_valid(self, stored: _Stored) -> dict[str, Any]:
        if stored.files is None:
            if self._fingerprint and stored.done:
                log.warning(
                    "%s does not say which version of %s gave its results. If that has been "
                    "edited since, choose another --out.",
                    self._path,
                    ", ".join(self._fingerprint),
                )
        elif changed := changed_files(stored.files, self._fingerprint):
            log.warning(
                "%s changed since %s was started, so its results are not reused. They are kept "
                "in %s.",
                ", ".join(changed),
                self.folder,
                self._set_aside(),
            )
            return {}
        return stored.done

    def _set_aside(self) -> Path:
        """The journal goes last, so that after a kill the rest follows into the same folder."""
        numbered = (self.folder / f"earlier-{number}" for number in itertools.count(1))
        earlier = next(path for path in numbered if not (path / self._path.name).exists())
        with writing(earlier):
            earlier.mkdir(exist_ok=True)
            for entry in list(self.folder.iterdir()):
                if is_run(entry) or entry.name == BEST:
                    patiently(partial(entry.rename, earlier / entry.name))
        write_bytes(earlier / self._path.name, self._path.read_bytes())
        return earlier

    def _read(self) -> _Stored:
        try:
            stored = msgspec.json.decode(self._path.read_text("utf-8-sig"), type=_Stored)
        except (OSError, ValueError, RecursionError) as error:
            raise BadInputError(
                f"{self._path} is damaged: {error}. Choose another --out."
            ) from None
        if stored.version > _VERSION:
            raise BadInputError(f"{self._path} is from a later Playfield. Upgrade to open it.")
        for key, value in self._stored.asked.items():
            if stored.asked.get(key, value) != value:
                raise BadInputError(
                    f"{self.folder} was started with {key} {stored.asked[key]}, not {value}. "
                    "Repeat the first command, or choose another --out."
                )
        return stored

    def result(self, name: str, kind: type[T]) -> T:
        try:
            return msgspec.convert(self.done[name], kind)
        except ValueError as error:
            raise BadInputError(
                f"{self._path} is damaged: {error}. Choose another --out."
            ) from None

    def record(self, name: str, result: dict[str, Any]) -> None:
        if changed := changed_files(self._fingerprint, fingerprint_files(self._files)):
            raise RunError(
                f"{', '.join(changed)} changed while {self.folder} was running, so its results "
                "could not be compared. The same command starts anew, and keeps those so far."
            )
        self.done[name] = result
        self.save()

    def save(self) -> None:
        write_bytes(self._path, msgspec.json.format(msgspec.json.encode(self._stored)))


@contextmanager
def open_journal(
    folder: Path, name: str, asked: dict[str, Any], files: Sequence[Path]
) -> Iterator[JobLog]:
    """The folder is locked meanwhile. Results are reused only while `files` stay the same."""
    path = folder / name
    visible = not all(map(is_clutter, folder.glob("[!.]*")))
    if folder.is_file() or (visible and not path.is_file()):
        raise BadInputError(f"{folder} holds something else. Give --out a new or empty folder.")
    is_new, job_log = not folder.exists(), None
    try:
        with closing(RunFolder(folder)):
            (job_log := JobLog(path, asked, files)).save()
            yield job_log
    except BadInputError:
        # Some input is refused only by the first job.
        if is_new and job_log and not job_log.done and list(folder.glob("[!.]*")) == [path]:
            shutil.rmtree(folder, ignore_errors=True)
        raise
