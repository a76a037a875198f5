"""A folder of independent jobs, which remembers what was asked and which are done."""

import json
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from playfield.core.errors import BadInputError
from playfield.core.storage import write_bytes
from playfield.runs.folder import RunFolder

T = TypeVar("T")

_VERSION = 1


class _Stored(msgspec.Struct):
    version: int
    asked: dict[str, Any]
    done: dict[str, Any]


class Journal:
    def __init__(self, path: Path, asked: dict[str, Any]) -> None:
        self.folder, self._path = path.parent, path
        self._stored = _Stored(_VERSION, json.loads(json.dumps(asked, default=str)), {})
        if path.is_file():
            self._stored.done = self._read().done
        self.done = self._stored.done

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

    def save(self) -> None:
        write_bytes(self._path, msgspec.json.format(msgspec.json.encode(self._stored)))


@contextmanager
def open_journal(folder: Path, name: str, asked: dict[str, Any]) -> Iterator[Journal]:
    """The folder is locked meanwhile."""
    path = folder / name
    visible = folder.is_dir() and any(not entry.name.startswith(".") for entry in folder.iterdir())
    if folder.is_file() or (visible and not path.is_file()):
        raise BadInputError(f"{folder} holds something else. Give --out a new or empty folder.")
    is_new = not folder.exists()
    try:
        with closing(RunFolder(folder)):
            (journal := Journal(path, asked)).save()
            yield journal
    except BadInputError:
        # Some input is refused only by the first job.
        if is_new and list(folder.glob("[!.]*")) == [path] and not Journal(path, {}).done:
            shutil.rmtree(folder)
        raise
