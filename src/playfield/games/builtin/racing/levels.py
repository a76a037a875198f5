"""Tracks by name, and files of tracks."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from playfield.core import limits
from playfield.core.errors import BadInputError, did_you_mean
from playfield.games.builtin.racing.geometry import SEGMENTS, is_valid
from playfield.games.builtin.racing.rules import Racing, build

Level = Callable[[np.random.Generator], np.ndarray]
"""Draws a valid track, [segments, 2]."""

_VERSION = 1
_Pair = tuple[
    Annotated[float, msgspec.Meta(ge=-1, le=1)], Annotated[float, msgspec.Meta(ge=0, le=1)]
]
_Track = Annotated[list[_Pair], msgspec.Meta(min_length=1, max_length=SEGMENTS)]


class _File(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1, le=_VERSION)]
    tracks: Annotated[list[_Track], msgspec.Meta(min_length=1)]


def narrow(curvatures: np.ndarray) -> np.ndarray:
    return np.stack([curvatures, np.zeros_like(curvatures)], axis=-1).astype(float)


def zigzag(run: int = 16) -> np.ndarray:
    """Full bends to the right and the left in turn, of `run` segments each."""
    return 1.0 - 2 * ((np.arange(SEGMENTS) + run // 2) // run % 2)


def _bends(rng: np.random.Generator) -> np.ndarray:
    runs = rng.integers(1, rng.integers(2, 30), SEGMENTS)
    return np.repeat(rng.uniform(-1.3, 1.3, SEGMENTS).clip(-1, 1), runs)


_CURVATURES: dict[str, Level] = {
    "random": lambda rng: rng.uniform(-1, 1, SEGMENTS),
    "bends": _bends,
    "zigzag": lambda rng: zigzag() * rng.choice((1, -1)),
    "straight": lambda rng: np.zeros(SEGMENTS),
}


def _draw(curvatures: Level, segments: int, rng: np.random.Generator) -> np.ndarray:
    while not is_valid(track := narrow(curvatures(rng)[:segments])):
        pass
    return track


def sample_masked(tracks: Sequence[np.ndarray]) -> Level:
    return lambda rng: tracks[int(rng.integers(len(tracks)))]


def load(name: str) -> tuple[str, Level]:
    """KIND or KIND:SEGMENTS, FILE.json for any of its tracks, or FILE.json:NUMBER for one."""
    match = re.fullmatch(r"(.*?)(:[0-9]{1,6})?", name, re.DOTALL)
    assert match is not None
    source, suffix = match[1], match[2] or ""
    number = int(suffix[1:]) if suffix else None
    if (kind := source.lower()) in _CURVATURES:
        if number is not None and not 1 <= number <= SEGMENTS:
            raise BadInputError(f"A track has 1 to {SEGMENTS} segments, not {number}.")
        return kind + suffix, partial(_draw, _CURVATURES[kind], number or SEGMENTS)
    if not (path := Path(source)).is_file():
        raise BadInputError(
            f"racing has no level '{name}'.{did_you_mean(source, _CURVATURES)} "
            f"Name {', '.join(_CURVATURES)} or a file of tracks."
        )
    tracks = _read(path)
    if number is not None and not 1 <= number <= len(tracks):
        raise BadInputError(f"{path} has tracks 1 to {len(tracks)}, not {number}.")
    return f"{path.resolve()}{suffix}", sample_masked([tracks[number - 1]] if number else tracks)


def _read(path: Path) -> list[np.ndarray]:
    try:
        if path.stat().st_size > limits.TRACK_FILE_BYTES:
            raise ValueError(f"it is over {limits.TRACK_FILE_BYTES:,} bytes")
        stored = msgspec.json.decode(path.read_text("utf-8-sig"), type=_File)
    except (OSError, ValueError, RecursionError) as error:
        raise BadInputError(
            f"{path} is not a usable file of tracks: {error}. It must be JSON such as "
            '{"version": 1, "tracks": [[[0.5, 0], [-1, 0.2]]]}, in pairs of curvature and width.'
        ) from None
    tracks = [np.array(track, float) for track in stored.tracks]
    for number, track in enumerate(tracks, 1):
        if not is_valid(track):
            raise BadInputError(f"Track {number} of {path} crosses itself. Ease its bends.")
    return tracks


def encode(tracks: Sequence[np.ndarray]) -> bytes:
    return msgspec.json.encode(_File(_VERSION, [track.tolist() for track in tracks]))


def lay_out(state: Racing, copy: int, level: Level) -> None:
    build(state, copy, level(np.random.default_rng(state.rng[copy])))
