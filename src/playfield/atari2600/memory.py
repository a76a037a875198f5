"""The memory of one thread: a snapshot's row first, and then what all copies have in common."""

import numpy as np

from playfield.atari2600.compiler.language import (
    Block,
    Layout,
    Pointer,
    array,
    byte,
    integer,
    long,
)
from playfield.atari2600.hardware import beam, bus, cartridge, console, controllers, objects, tia

SNAPSHOT_VERSION = 1
"""Checkpoints store rows. Raise this, and migrate, if a field of a row moves or changes meaning."""

STATE_BYTES = Layout(console.STATE).size
DEPTH = 4
"""How many frames may have a part in one screen."""


class Whole(Block):
    bytes = array(np.uint8, 0)
    """It comes first, so all of the memory can be copied through it."""


class Tally(Block):
    """What ale-py would say of the game, and what else a copy carries from step to step."""

    version, rom_checksum = integer(), integer()
    score, reward, lives, memo = integer(), integer(), integer(), integer()
    over = byte()
    held = byte()
    """The controls that a sticky frame repeats."""
    showing = byte(2)
    """Which screens the last observation was made from."""


class History(Block):
    """ale-py paints two buffers in turn, and a short frame leaves older pixels in sight. Here
    most frames are not painted, so a row keeps the states from which they can be played again."""

    buffer = byte(1)
    count = array(np.uint8, 2, DEPTH)
    first, last = array(np.uint16, 2 * DEPTH, beam.PIXELS), array(np.uint16, 2 * DEPTH, beam.PIXELS)
    """The pixels that each frame reached, oldest first."""
    states = array(np.uint8, 2 * DEPTH * STATE_BYTES)


whole, tally, history = Whole(), Tally(), History()
_ROW: tuple[dict[str, Block], ...] = (
    {"whole": whole, **console.STATE},
    {"tally": tally},
    {"history": history},
)
_, GAME_BYTES, ROW_BYTES = Layout(*_ROW).ends
"""The first `GAME_BYTES` of a row are what a snapshot of ale-py holds: all but the screen."""


class Job(Block):
    """A call's arguments. The pointers lead to arrays with an entry for each copy."""

    chosen = Pointer(np.int64)
    turns = Pointer(np.int64)
    """How many of `chosen` the threads have begun, and how many there are."""
    rows, observations = Pointer(np.uint8), Pointer(np.uint8)
    pressed, stuck, noops = Pointer(np.uint8), Pointer(np.uint8), Pointer(np.int64)
    reward, frames, lives = Pointer(np.int64), Pointer(np.int64), Pointer(np.int64)
    terminated = Pointer(np.uint8)

    frame_skip, max_pool, cut_on_death, fire_reset = integer(), byte(), byte(), byte()
    serves, serve = byte(), array(np.uint8, 2)
    """How many presses put the ball into play, and which."""
    uses_screen = byte()
    keep_score, observe = long(), long()
    """The addresses of the code for this game's rules, and for this kind of observation."""
    start = array(np.uint8, ROW_BYTES)

    argument = long()
    """For an entry point that works on the row in memory."""
    painted = integer()
    """The canvas that holds the whole of the last frame, or -1."""
    before, spare = array(np.uint8, STATE_BYTES), array(np.uint8, STATE_BYTES)


class Picture(Block):
    """The arguments and the scratch space of `observe`."""

    copy = long()
    one, other = integer(), integer()
    """The canvases to pool."""
    first, sources, weight = Pointer(np.int64), Pointer(np.int64), Pointer(np.int64)
    """The taps down the screen."""
    colours = Pointer(np.uint8)
    line = array(np.uint8, 3 * objects.WIDTH)
    columns = array(np.uint16, 2048)
    """Sums down the screen, and room for a load to run past them."""


job, picture = Job(), Picture()
LAYOUT = Layout(
    *_ROW,
    {"ports": controllers.ports, "job": job, "picture": picture, "screen": beam.screen},
    {"cartridge": cartridge.cartridge, "shapes": objects.shapes, "movement": tia.movement},
    {"run": console.run, "hint": bus.hint},
)
