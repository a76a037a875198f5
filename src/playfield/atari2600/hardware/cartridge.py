"""The cartridge: its ROM, and the schemes that fit more than 4K into the 4K that the CPU sees."""

from enum import IntEnum

import numpy as np

from playfield.atari2600.compiler.language import Block, array, byte, word

WINDOW = 0x1000
SLICE = 0x400
LARGEST = 4 * WINDOW


class Scheme(IntEnum):
    PLAIN = 0
    """4K, or 2K that appears twice."""
    F8 = 1
    """Two banks of 4K. Touching $1FF8 or $1FF9 chooses one."""
    F6 = 2
    """Four banks of 4K, chosen at $1FF6 to $1FF9."""
    E0 = 3
    """Eight banks of 1K. $1FE0 to $1FF7 choose one for each of three slices; the last is fixed."""
    FE = 4
    """Two banks of 4K: the first at $F000, and the second at $D000."""


class Cartridge(Block):
    scheme = byte()
    rom = array(np.uint8, LARGEST)


class Mapper(Block):
    banks = word()
    """The bank in the window. For E0, a hexadecimal digit for each slice."""


cartridge, mapper = Cartridge(), Mapper()

HOTSPOTS = {
    Scheme.PLAIN: range(0),
    Scheme.F8: range(0xFF8, 0xFFA),
    Scheme.F6: range(0xFF6, 0xFFA),
    Scheme.E0: range(0xFE0, 0xFF8),
    Scheme.FE: range(0),
}
_E0_FIRST_BANKS = 0x7654


def reset() -> None:
    mapper.banks = 0
    if cartridge.scheme == Scheme.F8:
        mapper.banks = 1
    elif cartridge.scheme == Scheme.E0:
        mapper.banks = _E0_FIRST_BANKS


def rom_offset(address: int) -> int:
    if cartridge.scheme == Scheme.PLAIN:
        return address & 0xFFF
    if cartridge.scheme == Scheme.E0:
        return (mapper.banks >> (address >> 8 & 0xC) & 7) * SLICE + (address & 0x3FF)
    if cartridge.scheme == Scheme.FE:
        return (~address >> 13 & 1) * WINDOW + (address & 0xFFF)
    return (mapper.banks & 3) * WINDOW + (address & 0xFFF)


def touch(address: int) -> None:
    """A read or a write, either of which may switch banks."""
    spot = address & 0xFFF
    for scheme in (Scheme.F8, Scheme.F6, Scheme.E0):
        if cartridge.scheme == scheme and HOTSPOTS[scheme][0] <= spot <= HOTSPOTS[scheme][-1]:
            if scheme is Scheme.E0:
                digit = spot >> 1 & 0xC
                mapper.banks = mapper.banks & ~(0xF << digit) | (spot & 7) << digit
            else:
                mapper.banks = spot - HOTSPOTS[scheme][0]


def read(address: int) -> int:
    touch(address)
    return cartridge.rom[rom_offset(address)]
