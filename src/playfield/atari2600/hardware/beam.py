"""The TIA's electron beam, which paints pixels and finds collisions.

The beam lags behind the CPU, and catches up only just before something that it shows changes. In a
frame that nobody sees it paints nothing, and skips every stretch in which no collision is possible.
Clocks are colour clocks, three to a CPU cycle, from the start of the frame's first line.
"""

import numpy as np

from playfield.atari2600.compiler.language import (
    Block,
    Lanes,
    array,
    bits_of,
    byte,
    cases,
    integer,
    load,
    lowest_bit,
    routine,
    spread,
    store,
    table,
    where,
    word,
)
from playfield.atari2600.hardware.objects import (
    CELL,
    LANES,
    MOVABLE,
    P0,
    P1,
    PF,
    WIDTH,
    covered,
    movable_stencils,
    objects,
    outlines,
    playfield_stencils,
    shapes,
)

HBLANK = 68
LINE = HBLANK + WIDTH
HEIGHT = 210
PIXELS = HEIGHT * WIDTH
CANVAS = PIXELS + 3 * LANES
"""Painting runs on to the right of the beam, and is painted over later."""
CANVASES = 4
SCORE, PRIORITY = 0x02, 0x04

_NAMES = ("P0", "P1", "M0", "M1", "BL", "PF")
# What bits 6 and 7 of each collision register say. One of the sixteen is not used.
_REGISTERS = {
    "CXM0P": ("M0-P0", "M0-P1"),
    "CXM1P": ("M1-P1", "M1-P0"),
    "CXP0FB": ("P0-BL", "P0-PF"),
    "CXP1FB": ("P1-BL", "P1-PF"),
    "CXM0FB": ("M0-BL", "M0-PF"),
    "CXM1FB": ("M1-BL", "M1-PF"),
    "CXBLPF": ("none", "BL-PF"),
    "CXPPMM": ("M0-M1", "P0-P1"),
}
_LATCHES = [latch for both in _REGISTERS.values() for latch in both]
_PAIRS = [
    (bit, *map(_NAMES.index, pair.split("-"))) for bit, pair in enumerate(_LATCHES) if "-" in pair
]
_PAINTING = 1 << _LATCHES.index("none")


def _possible() -> np.ndarray:
    """The latches that can be set, by `objects.live`."""
    live = [np.arange(256) >> i & (7 if name == "PF" else 1) > 0 for i, name in enumerate(_NAMES)]
    return np.asarray(_PAINTING + sum((live[a] & live[b]) << bit for bit, a, b in _PAIRS))


class Beam(Block):
    clock = integer()
    """Everything before this is done."""
    blank_until = integer()
    """HMOVE blanks the first eight pixels of a line."""
    collisions = word()
    vblank = byte()


class Screen(Block):
    top = integer()
    """The clock at the start of the first line that is shown."""
    hmove_blanks = byte()
    """ale-py leaves those black lines out of a few games."""
    painting = byte()
    wanted = word()
    """The latches that are still to be looked for, and `_PAINTING`."""
    each_wanted = array(np.int64, 16)
    """The same, as -1 or 0 for each."""
    possible = table(np.uint16, _possible())
    canvas = integer()
    """Where in `pixels` the beam paints."""
    pixels = array(np.uint8, CANVASES * CANVAS)


beam, screen = Beam(), Screen()


def review() -> None:
    """To be called when the latches, VBLANK or `screen.painting` have changed."""
    unset = 0 if beam.vblank else ~beam.collisions & ~_PAINTING
    screen.wanted = unset | screen.painting * _PAINTING
    store(screen.each_wanted, 0, 0 - (spread(unset, 16, 64) >> tuple(range(16)) & 1))


def catch_up(clock: int, changing: int = True) -> None:
    """Bring the beam to `clock`, if something that it shows is `changing` then."""
    if screen.possible[objects.live] & screen.wanted:
        if changing and clock > beam.clock:
            sweep(clock)
    else:
        beam.clock = max(beam.clock, clock)


def pixel_at(clock: int) -> int:
    """How many of the screen's pixels come before this clock."""
    since = max(clock - screen.top, 0)
    return min(since // LINE * WIDTH + max(since % LINE - HBLANK, 0), PIXELS)


@routine
def sweep(clock: int) -> None:
    start, end = max(beam.clock, screen.top), min(clock, screen.top + HEIGHT * LINE)
    row = (start - screen.top) // LINE
    origin = screen.top + row * LINE + HBLANK
    while start < end:
        left, right = max(start - origin, 0), min(end - origin, WIDTH)
        if left < right:
            if screen.possible[objects.live] & screen.wanted & ~_PAINTING:
                _look_for_collisions(origin, left, right)
            if screen.painting:
                _paint(origin, screen.canvas + row * WIDTH, left, right)
        row, origin = row + 1, origin + LINE
        start = origin
    # Nothing is to be done in the horizontal blank, so writes there need no sweep of their own.
    beam.clock = start if start - HBLANK <= clock < start else clock


def _paint(origin: int, row_start: int, left: int, right: int) -> None:
    if beam.vblank or not objects.live:
        flat = spread(0 if beam.vblank else PF.background, LANES)
        for x in (0, LANES, 2 * LANES):
            store(screen.pixels, row_start + left + x, flat)
    elif not objects.live & MOVABLE:
        _paint_playfield(origin, row_start, left, right)
    else:
        # With both bits set, ale-py goes by SCORE only where no movable object is switched on.
        for layering in cases(min(PF.layering, PRIORITY), (0, SCORE, PRIORITY)):
            _paint_everything(layering, origin, row_start, left, right)
    if origin + 8 == beam.blank_until and screen.hmove_blanks:
        store(screen.pixels, row_start, spread(0, 8))


def _right_half(x: int) -> Lanes:
    return load(shapes.right_half, x, LANES) != 0


def _paint_playfield(origin: int, row_start: int, left: int, right: int) -> None:
    stencils, background = playfield_stencils(origin), spread(PF.background, LANES)
    on_left = spread(P0.colour if PF.layering & SCORE else PF.colour, LANES)
    on_right = spread(P1.colour if PF.layering & SCORE else PF.colour, LANES)
    for x in range(left, right, LANES):
        colours = where(covered(stencils, x), where(_right_half(x), on_right, on_left), background)
        store(screen.pixels, row_start + x, colours)


def _paint_everything(layering: int, origin: int, row_start: int, left: int, right: int) -> None:
    (p0, p1, m0, m1, bl), pf = movable_stencils(origin), playfield_stencils(origin)
    colour0, colour1 = spread(P0.colour, LANES), spread(P1.colour, LANES)
    colour, background = spread(PF.colour, LANES), spread(PF.background, LANES)
    for x in range(left, right, LANES):
        first, second = covered((p0, m0), x), covered((p1, m1), x)
        if layering == SCORE:  # each half of the playfield passes for one of the players
            first |= covered(pf, x) & ~_right_half(x)
            second |= covered(pf, x)
        field = covered((bl,) if layering == SCORE else (bl, *pf), x)
        colours = background if layering == PRIORITY else where(field, colour, background)
        colours = where(first, colour0, where(second, colour1, colours))
        colours = where(field, colour, colours) if layering == PRIORITY else colours
        store(screen.pixels, row_start + x, colours)


def _look_for_collisions(origin: int, left: int, right: int) -> None:
    taken = shared = 0
    cells = outlines(origin)
    for outline in cells:
        shared |= taken & outline
        taken |= outline
    shared &= (-1 << left // CELL) & ~(-2 << (right - 1) // CELL)
    if shared:
        unseen = 0
        for bit, one, other in _PAIRS:
            unseen |= cells[one] & cells[other] & screen.each_wanted[bit]
        if shared & unseen:
            _collide(origin, left, right, shared & unseen)


@routine
def _collide(origin: int, left: int, right: int, cells: int) -> None:
    everything = [*[(one,) for one in movable_stencils(origin)], playfield_stencils(origin)]
    while cells:
        cell = lowest_bit(cells)
        x = max(cell * CELL, left)
        found = [bits_of(covered(stencils, x)) for stencils in everything]
        within = ~(-2 << min(right - x, LANES) - 1)
        latches = beam.collisions
        for bit, one, other in _PAIRS:
            latches |= bool(found[one] & found[other] & within) << bit
        beam.collisions = latches
        cells &= -1 << cell + LANES // CELL
    review()
