"""Reading a .bk2 movie: a zip of a starting state and the buttons held in each frame."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.games.retro import catalogue

_MOST_BUTTONS = 16


@dataclass(frozen=True)
class Movie:
    game: str
    state: bytes
    presses: np.ndarray  # [frames, 16]


def is_movie(name: object) -> bool:
    return isinstance(name, str | Path) and str(name).lower().endswith(catalogue.MOVIE)


def read_movie(path: Path) -> Movie:
    try:
        # Checked here first, as the emulator's own reader trusts its input.
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > limits.CONSOLE_ROM_BYTES:
                raise ValueError("it is too large")
            for name in ("Header.txt", "Input Log.txt", "Core.bin"):
                archive.read(name)
        movie, frames = catalogue.library().Movie(str(path)), []
        while movie.step():
            frames.append([movie.get_key(button, 0) for button in range(_MOST_BUTTONS)])
        if len(frames) < 2 or movie.players != 1:
            raise ValueError("it needs one player and at least one frame")
    except (
        OSError,
        ValueError,
        KeyError,
        RuntimeError,
        IndexError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise BadInputError(
            f"{path} is not a usable movie: {error}. Record one with --game.record DIR."
        ) from None
    # The first frame is the one that a reset plays.
    return Movie(
        catalogue.look_up(movie.get_game()), movie.get_state(), np.array(frames[1:], np.int64)
    )
