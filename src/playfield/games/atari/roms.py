"""Finding and checking ROMs. The emulator ends the whole process on a bad one."""

import contextlib
import sys
from pathlib import Path

from ale_py import ALEInterface, roms

from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.core.usercode import path_as_text, path_from_text

SUFFIXES = (".bin", ".a26", ".rom")
_NO_SINGLE_PLAYER_MODE = {"combat", "joust", "maze_craze", "warlords"}


def names() -> list[str]:
    return sorted(set(roms.get_all_rom_ids()) - _NO_SINGLE_PLAYER_MODE)


def check_file(path: Path) -> str:
    """The absolute path of a ROM that the emulator knows."""
    if not path.is_file():
        raise BadInputError(f"There is no ROM file {path}. Check the path, or name a game: pong.")
    if path.stat().st_size > limits.ROM_BYTES or not ALEInterface.isSupportedROM(path):
        raise BadInputError(
            f"{path} is not a ROM that the emulator knows, so its score cannot be read. "
            "Use an unaltered dump of a game in `playfield list games`."
        )
    return path_as_text(path.resolve())


def path_of(game: str) -> Path:
    """A Path, as the emulator takes text only if it is UTF-8."""
    if game.lower().endswith(SUFFIXES):
        return path_from_text(game)
    try:
        with contextlib.redirect_stdout(sys.stderr):  # it announces ALE_ROMS_DIR
            return Path(str(roms.get_rom_path(game)))
    except OSError as error:
        raise BadInputError(
            f"The ROM of {game} cannot be used: {error}\nReinstall ale-py."
        ) from None
