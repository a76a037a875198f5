"""Finding and checking ROMs. The emulator ends the whole process on a bad one."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ale_py import ALEInterface, roms

from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.core.usercode import path_as_text, path_from_text

SUFFIXES = (".bin", ".a26", ".rom")
_NO_SINGLE_PLAYER_MODE = {"combat", "joust", "maze_craze", "warlords"}


def names() -> list[str]:
    return sorted(set(roms.get_all_rom_ids()) - _NO_SINGLE_PLAYER_MODE)


@contextlib.contextmanager
def plainly_named(path: Path) -> Iterator[Path]:
    """On Windows the emulator opens only paths that the system's code page can spell. Even the
    temporary folder's may not be one, so a copy is opened from inside it."""
    if str(path).isascii():
        yield path
        return
    data, plain = path.read_bytes(), Path(path.name if path.name.isascii() else "rom.bin")
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, contextlib.chdir(folder):
        plain.write_bytes(data)
        yield plain


def _is_known(path: Path) -> bool:
    with plainly_named(path) as plain:
        return bool(ALEInterface.isSupportedROM(plain))


def check_file(path: Path) -> str:
    """The absolute path of a ROM that the emulator knows."""
    if not path.is_file():
        raise BadInputError(f"There is no ROM file {path}. Check the path, or name a game: pong.")
    if path.stat().st_size > limits.ROM_BYTES or not _is_known(path):
        raise BadInputError(
            f"{path} is not a ROM that the emulator knows, so its score cannot be read. "
            "Use an unaltered dump of a game in `playfield list games`."
        )
    return path_as_text(path.resolve())


def path_of(game: str) -> Path:
    if game.lower().endswith(SUFFIXES):
        return path_from_text(game)
    try:
        with contextlib.redirect_stdout(sys.stderr):  # it announces ALE_ROMS_DIR
            return Path(str(roms.get_rom_path(game)))
    except OSError as error:
        raise BadInputError(
            f"The ROM of {game} cannot be used: {error}\nReinstall ale-py."
        ) from None
