"""State trees on disk: atomic, checksummed, versioned safetensors files. No pickle.

The one metadata entry, `playfield`, is JSON: `format`, `version`, `tree` (the state, with each
array replaced by its tensor's name) and `checksums` (a CRC-32 for each tensor and each top-level
field of the tree).
"""

import json
import os
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from playfield.core import limits
from playfield.core.errors import BadInputError, RunError
from playfield.core.state import Tree, put_arrays, take_arrays

PARTIAL_SUFFIX = ".partial"
_RETRY_SECONDS = 0.003
_CLUTTER = (".ds_store", ".directory", "desktop.ini", "thumbs.db")


class HeldFileError(RunError):
    """A file that another program holds open, or that is not ours to write."""


class DamagedFileError(BadInputError):
    """A file that is not what was written."""


@dataclass(frozen=True)
class Format:
    name: str
    migrations: Sequence[Callable[[Tree], Tree]] = ()
    """The first takes a tree of version 1 to version 2, and so on."""

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def write(self, path: Path, tree: Tree) -> None:
        arrays: dict[str, np.ndarray] = {}
        fields = take_arrays(tree, arrays)
        header = {
            "format": self.name,
            "version": self.version,
            "tree": fields,
            "checksums": _checksums(fields, arrays),
        }
        write_bytes(path, safetensors.numpy.save(arrays, {"playfield": json.dumps(header)}))

    def read(self, path: Path) -> Tree:
        # safetensors checks every declared size against the file before it allocates.
        with self.reading(path), safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get("playfield", "{}"))
            if header.get("format") != self.name:
                raise ValueError("it was not written as one")
            if header["version"] > self.version:
                raise BadInputError(
                    f"{path} has {self.name} format {header['version']}, and this Playfield reads "
                    f"up to {self.version}. Upgrade Playfield to open it."
                )
            if header["version"] not in range(1, self.version + 1):
                raise ValueError("its field 'version' is damaged")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            found, recorded = _checksums(header["tree"], arrays), header["checksums"]
            for name in {**recorded, **found}:
                if found.get(name) != recorded.get(name):
                    raise ValueError(f"its {name} is damaged")
            tree: Tree = put_arrays(header["tree"], arrays)
            for migrate in self.migrations[header["version"] - 1 :]:
                tree = migrate(tree)
            return tree

    @contextmanager
    def reading(self, path: Path) -> Iterator[None]:
        """Report whatever goes wrong while making sense of the file as the file's fault."""
        try:
            yield
        except (BadInputError, RunError):
            raise
        except Exception as error:
            cause = f"its field {error} is missing" if isinstance(error, KeyError) else str(error)
            raise DamagedFileError(
                f"{path} is not a usable Playfield {self.name} file: {cause[:300]}."
            ) from error


def _checksums(fields: Tree, arrays: dict[str, np.ndarray]) -> dict[str, int]:
    sums = {f"field '{key}'": zlib.crc32(json.dumps(fields[key]).encode()) for key in fields}
    for name, array in arrays.items():
        layout = zlib.crc32(f"{array.dtype}{array.shape}".encode())
        sums[f"array '{name}'"] = zlib.crc32(array.reshape(-1).view(np.uint8).data, layout)
    return sums


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Explain a failed write, such as one to a full disk."""
    try:
        yield
    except OSError as error:
        kind, cure = RunError, "Free some space, or check that the folder can be written."
        if isinstance(error, PermissionError):
            kind, cure = (
                HeldFileError,
                "Close any program that has it open, or check who may write.",
            )
        raise kind(
            f"Could not write {path}: {error.strerror or error}. What was saved before is intact. "
            f"{cure}"
        ) from error


def patiently(change: Callable[[], object]) -> None:
    """Windows refuses to rename or delete a file while anything, such as an antivirus, reads it."""
    deadline = time.monotonic() + limits.HELD_FILE_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            change()
            return
        time.sleep(_RETRY_SECONDS)
    change()


def discard(path: Path) -> None:
    """Delete a file that does no harm by staying. One that is held open goes at a later try."""
    with suppress(PermissionError):
        path.unlink(missing_ok=True)


def is_clutter(path: Path) -> bool:
    """Whether a file manager put it there."""
    return path.name.lower() in _CLUTTER or path.name.startswith("._")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only once it is whole and on disk."""
    partial = path.with_name(f".{path.name}{PARTIAL_SUFFIX}")
    with writing(path):
        try:
            yield partial
            patiently(lambda: _sync_file(partial))
            patiently(lambda: partial.replace(path))
            _sync_folder(path.parent)
        finally:
            discard(partial)


def write_bytes(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def _sync_file(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
