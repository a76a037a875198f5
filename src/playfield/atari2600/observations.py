"""From two screens of colour numbers to an observation: pooled, turned grey and shrunk."""

import functools
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from playfield.atari2600.compiler.language import (
    Lanes,
    bits_of,
    convert,
    copy,
    load,
    lowest_bit,
    regroup,
    shuffle,
    spread,
    store,
)
from playfield.atari2600.hardware.beam import CANVAS, HEIGHT, PIXELS, screen
from playfield.atari2600.hardware.objects import WIDTH
from playfield.atari2600.hardware.palette import PALETTE
from playfield.atari2600.hardware.riot import RAM_BYTES, riot
from playfield.atari2600.memory import job, picture

Kind = Literal["rgb", "grey", "palette", "ram"]
Taps = Sequence[np.ndarray]
"""For each pixel of a resized line: its first source pixel, how many, and their weights."""

SCREEN = (HEIGHT, WIDTH)
_SHAPES: dict[str, tuple[int, ...]] = {
    "rgb": (*SCREEN, 3),
    "grey": SCREEN,
    "palette": SCREEN,
    "ram": (RAM_BYTES,),
}
_GROUP = 4
"""Pixels are compared with those above them, and painted, in groups of this many."""
_RUN, _PIECE = 16, 32
_THIRDS = ((0, 64), (64, 64), (128, 32))
"""LLVM handles a vector well only if its length is a power of two."""


@functools.cache
def colours(kind: Kind) -> np.ndarray:
    """The palette, or the grey of the brighter of each two of its colours."""
    if kind != "grey":
        return PALETTE
    brighter = np.maximum(PALETTE[::2, None], PALETTE[::2])
    return np.asarray((brighter @ np.array([299, 587, 114]) + 500) // 1000, np.uint8)


class Run(NamedTuple):
    """A few neighbouring bytes of a resized line, which are summed side by side."""

    at: int
    first: int
    sources: int
    terms: list[tuple[list[int], list[int]]]
    """For each tap: which of the sources it takes, and their weights."""
    length: int


def _runs(across: Taps, channels: int) -> list[Run]:
    first, sources, weight = across
    taps = np.minimum(np.arange(sources.max()), sources[:, None] - 1)
    places = ((first[:, None] + taps)[:, None] * channels + np.arange(channels)[:, None]).reshape(
        -1, taps.shape[1]
    )
    weights = np.where(taps == np.arange(taps.shape[1]), weight[:, : taps.shape[1]], 0)
    weights = weights.repeat(channels, axis=0)
    found = []
    for at in range(0, len(places), _RUN):
        own = np.minimum(np.arange(at, at + _RUN), len(places) - 1)
        start, end = int(places[own].min()), int(places[own].max())
        terms = zip((places[own] - start).T.tolist(), weights[own].T.tolist(), strict=True)
        window = max(_RUN, 1 << (end - start).bit_length())
        found.append(Run(at, start, window, list(terms), min(_RUN, len(places) - at)))
    return found


class Small(NamedTuple):
    """What the code for one size of picture depends on."""

    height: int
    width: int
    channels: int
    most_taps_down: int
    across: list[Run]


def small(kind: Kind, downwards: Taps, across: Taps) -> Small:
    if kind not in ("rgb", "grey"):
        raise ValueError(f"Only rgb and grey can be resized, and this is {kind}.")
    for (first, sources, weight), length in ((downwards, HEIGHT), (across, WIDTH)):
        inside = (first >= 0) & (first + sources <= length) & (np.diff(first, prepend=0) >= 0)
        if not (inside & (sources <= weight.shape[1]) & (weight.sum(axis=1) == length)).all():
            raise ValueError(f"These are not the taps of a line of {length} pixels.")
    channels = 3 if kind == "rgb" else 1
    size = len(downwards[0]), len(across[0])
    return Small(*size, channels, downwards[2].shape[1], _runs(across, channels))


def down(taps: Taps) -> dict[str, np.ndarray]:
    """The taps as `picture` points to them."""
    arrays = (np.array(array, np.int64, order="C") for array in taps)
    return dict(zip(("first", "sources", "weight"), arrays, strict=True))


def shape(kind: Kind, small: Small | None) -> tuple[int, ...]:
    return small[:3] if small else _SHAPES[kind]


def _changes(one: int, other: int) -> int:
    """A bit for each group of pixels in this row that differs from the one above."""
    changed = 0
    for x, lanes in _THIRDS:
        differ = _differences(one + x, lanes) | _differences(other + x, lanes)
        changed |= bits_of(regroup(differ, 8 * _GROUP) != 0) << x // _GROUP
    return changed


def _differences(at: int, lanes: int) -> Lanes:
    return load(screen.pixels, at, lanes) ^ load(screen.pixels, at - WIDTH, lanes)


def _paint_line(row: int, channels: int) -> None:
    """Turn `picture.line` from the row above into this one. Little of it changes, as a rule."""
    one, other = picture.one * CANVAS + row * WIDTH, picture.other * CANVAS + row * WIDTH
    changed = (1 << WIDTH // _GROUP) - 1
    if row:
        changed = _changes(one, other)
    while changed:
        left = lowest_bit(changed) * _GROUP
        changed &= changed - 1
        for offset in tuple(range(_GROUP)):
            x = left + offset
            a, b = screen.pixels[one + x], screen.pixels[other + x]
            if channels == 1:
                picture.line[x] = picture.colours[(a >> 1) * 128 + (b >> 1)]
            else:
                for c in (0, 1, 2):
                    brighter = max(picture.colours[3 * a + c], picture.colours[3 * b + c])
                    picture.line[3 * x + c] = brighter


def _whole_picture(channels: int) -> None:
    length = WIDTH * channels
    for row in range(HEIGHT):
        _paint_line(row, channels)
        at = (picture.copy * HEIGHT + row) * length
        for x in tuple(range(0, length, _PIECE)):
            store(job.observations, at + x, load(picture.line, x, _PIECE))


def _small_picture(height: int, width: int, channels: int, most: int, across: list[Run]) -> None:
    """Area interpolation in exact integers. A column sums to at most 210 * 255."""
    pieces, painted = tuple(range(0, WIDTH * channels, _PIECE)), 0
    for y in range(height):
        for x in pieces:
            store(picture.columns, x, spread(0, _PIECE, 16))
        for tap in range(picture.sources[y]):
            while painted <= picture.first[y] + tap:
                _paint_line(painted, channels)
                painted += 1
            weight = spread(picture.weight[y * most + tap], _PIECE, 16)
            for x in pieces:
                share = convert(load(picture.line, x, _PIECE), 16) * weight
                store(picture.columns, x, load(picture.columns, x, _PIECE) + share)
        for run in across:
            at = (picture.copy * height + y) * width * channels + run.at
            store(job.observations, at, _sum_across(run))


def _sum_across(run: Run) -> Lanes:
    sources = load(picture.columns, run.first, run.sources)
    total = spread(PIXELS // 2, _RUN, 32)
    for places, weights in run.terms:
        total += convert(shuffle(sources, places), 32) * weights
    return shuffle(convert(total // PIXELS, 8), range(run.length))


def observe(kind: Kind, small: Small | None) -> None:
    """The entry point."""
    if kind == "ram":
        copy(job.observations, picture.copy * RAM_BYTES, riot.ram, 0, RAM_BYTES)
    elif kind == "palette":
        copy(job.observations, picture.copy * PIXELS, screen.pixels, picture.other * CANVAS, PIXELS)
    elif small is None:
        _whole_picture(3 if kind == "rgb" else 1)
    else:
        _small_picture(*small)
