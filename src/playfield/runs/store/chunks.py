"""The large, unchanging parts of a learner's state, stored once and shared by checkpoints."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from playfield.core.state import Chunk, Tree
from playfield.core.storage import DamagedFileError, Format, discard
from playfield.policies.migrations import policies_1

CHUNK = Format("chunk", [policies_1])
_REFERENCE = "$chunk"


class ChunkStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # The size and time of each file when it was last written or read whole. Reading them all
        # at every checkpoint would cost as much as writing them.
        self._sound: dict[Path, tuple[int, int]] = {}

    def _path(self, name: object) -> Path:
        if not (isinstance(name, str) and re.fullmatch(r"[a-z0-9-]{1,100}", name)):
            raise DamagedFileError(f"A checkpoint beside {self._folder} has a damaged chunk name.")
        return self._folder / f"{name}.safetensors"

    def _is_sound(self, path: Path) -> bool:
        return path in self._sound and path.exists() and _stamp(path) == self._sound[path]

    def put(self, state: Tree) -> Tree:
        """Write the chunks that are not on disk yet, and give the state with references."""

        def write(chunk: Chunk) -> Tree:
            if not self._is_sound(path := self._path(chunk.name)):
                self._folder.mkdir(exist_ok=True)
                CHUNK.write(path, chunk.read())
                self._sound[path] = _stamp(path)
            return {_REFERENCE: chunk.name}

        stored: Tree = _swap(state, write)
        return stored

    def get(self, stored: Tree) -> Tree:
        """The inverse of `put`. Each chunk is checked now, and read when it is needed."""

        def check(reference: Tree) -> Chunk:
            if not self._is_sound(path := self._path(name := reference[_REFERENCE])):
                CHUNK.read(path)
                self._sound[path] = _stamp(path)
            return Chunk(name, partial(CHUNK.read, path))

        state: Tree = _swap(stored, check)
        return state

    def keep_only(self, stored: list[Tree | None]) -> None:
        """Delete every chunk that none of these states refers to."""
        used: set[Path] = set()
        _swap(stored, lambda reference: used.add(self._path(reference[_REFERENCE])))
        for path in set(self._folder.glob("*.safetensors")) - used:
            discard(path)
            self._sound.pop(path, None)


def _stamp(path: Path) -> tuple[int, int]:
    return (status := path.stat()).st_size, status.st_mtime_ns


def _swap(node: Any, change: Callable[[Any], Any]) -> Any:
    """A tree with each chunk, or reference to one, changed."""
    if isinstance(node, Chunk) or (isinstance(node, dict) and _REFERENCE in node):
        return change(node)
    if isinstance(node, dict):
        return {key: _swap(value, change) for key, value in node.items()}
    return [_swap(value, change) for value in node] if isinstance(node, list) else node
