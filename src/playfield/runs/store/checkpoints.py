"""The last two full states of a run."""

import logging
from pathlib import Path

from playfield.core.errors import BadInputError
from playfield.core.state import Tree
from playfield.core.storage import DamagedFileError, Format, discard, patiently, writing
from playfield.runs.store.chunks import ChunkStore
from playfield.runs.store.migrations import checkpoint_1

log = logging.getLogger("playfield")

CHECKPOINT = Format("checkpoint", [checkpoint_1])


class Checkpoints:
    def __init__(self, run: Path) -> None:
        self.run, self._folder = run, run / "checkpoints"
        self._chunks = ChunkStore(self._folder / "chunks")

    def _newest_first(self) -> list[Path]:
        paths = (path for path in self._folder.glob("*.safetensors") if path.stem.isdecimal())
        return sorted(paths, key=lambda path: int(path.stem), reverse=True)

    def save(self, steps: int, state: Tree) -> None:
        """Nothing is deleted until the new one is safely on disk."""
        newest = self._folder / f"{steps:012d}.safetensors"
        with writing(self._folder):
            self._folder.mkdir(exist_ok=True)
            stored = self._chunks.put(state)
            CHECKPOINT.write(newest, stored)
            others = [path for path in self._newest_first() if path != newest]
            earlier = ((p, self._if_whole(p)) for p in others if int(p.stem) < steps)
            spare, its_state = next((found for found in earlier if found[1]), (None, None))
            for path in others:
                if int(path.stem) > steps:  # or a resume might take it for the latest
                    patiently(path.unlink)
                elif path != spare:
                    discard(path)
            self._chunks.keep_only([stored, its_state])

    def _if_whole(self, path: Path) -> Tree | None:
        try:
            self._chunks.get(state := CHECKPOINT.read(path))
        except BadInputError:
            return None
        return state

    def latest(self) -> tuple[Path, Tree] | None:
        """The newest one that is whole, or None if none was ever written."""
        damage = []
        for path in self._newest_first():
            try:
                state = self._chunks.get(CHECKPOINT.read(path))
            except DamagedFileError as error:
                damage.append(str(error))
            else:
                for message in damage:
                    log.warning("%s Falling back to %s.", message, path.name)
                return path, state
        if damage:
            raise BadInputError(
                "\n".join(damage) + "\nNo checkpoint is left to resume from. Start a new run from "
                f"this one's agent, with --init {self.run}."
            )
        return None
