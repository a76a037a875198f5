"""Copying the user's own ROMs into their folder, recognised by their hashes."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.core.storage import write_bytes, writing
from playfield.games.retro import catalogue


def import_roms(source: Path) -> list[str]:
    """Returns the games that were found."""
    if not source.exists():
        raise BadInputError(f"There is no folder {source}. Name the one that holds your ROMs.")
    data, found = catalogue.library().data, set()
    known = data.get_known_hashes()
    for name, file in _files(source):
        with suppress(OSError, ValueError, zipfile.BadZipFile, zlib.error):
            rom, digest = data.groom_rom(name, file)
            if digest in known:
                game, extension, _ = known[digest]
                with writing(folder := catalogue.rom_folder() / game):
                    folder.mkdir(parents=True, exist_ok=True)
                write_bytes(folder / f"rom{extension}", rom)
                found.add(game.removesuffix("-v0"))
    if not found:
        raise BadInputError(
            f"Nothing in {source} is a ROM that stable-retro knows. Each must match a known dump "
            "exactly; `retro-contest-remote list games` names the games."
        )
    return sorted(found)


def _files(source: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Those that cannot be read are passed over, as they are no use either way."""
    for path in filter(Path.is_file, [source, *sorted(source.rglob("*"))]):
        with suppress(OSError):
            if path.stat().st_size <= limits.CONSOLE_ROM_BYTES:
                with path.open("rb") as file:
                    yield path.name, file
        with suppress(OSError, zipfile.BadZipFile, RuntimeError), zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                if entry.file_size <= limits.CONSOLE_ROM_BYTES:
                    with archive.open(entry) as file:
                        yield entry.filename, file
