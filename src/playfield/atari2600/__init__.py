"""An Atari 2600 that plays exactly as ale-py does, several times faster. See docs/emulator.md.

variant = find(rom_bytes)  # or UnavailableError, and then ale-py is the way
batch = Batch(variant, copies=16, kind="grey", frame_skip=4, max_pool=True)
"""

from playfield.atari2600.batch import Batch
from playfield.atari2600.compiler.machine import UnavailableError
from playfield.atari2600.games import Variant, find
from playfield.atari2600.libraries import interpreter as check_compiles
from playfield.atari2600.memory import ROW_BYTES, SNAPSHOT_VERSION
from playfield.atari2600.observations import SCREEN

__all__ = [
    "ROW_BYTES",
    "SCREEN",
    "SNAPSHOT_VERSION",
    "Batch",
    "UnavailableError",
    "Variant",
    "check_compiles",
    "find",
]
