"""Which chip answers at each address. The CPU has 13 address lines, and the chips look at few."""

from playfield.atari2600.compiler.language import Block, is_known, long, routine, word
from playfield.atari2600.hardware import cartridge, riot, tia

CARTRIDGE, PORTS, RIOT = 0x1000, 0x0200, 0x0080
"""Address lines: A12 selects the cartridge, or else A7 the RIOT, in which A9 selects the ports."""


class Bus(Block):
    cycles = long(1 << 60)
    """CPU cycles since the start of the frame's first line."""


class Hint(Block):
    """Many kernels reach the TIA through an index or the stack, at the same register every time."""

    seen = word()
    """The interpreter's last such address, plus 1."""
    likely = word()
    """The same for the instruction that is being translated, or 0."""


bus, hint = Bus(), Hint()


def _is_ram(address: int) -> bool:
    return address & (CARTRIDGE | PORTS | RIOT) == RIOT


def _translating() -> bool:
    """Only translated code gains enough from the quick ways to have them inline."""
    return is_known(hint.likely)


def read(address: int, floating: int) -> int:
    """`floating` is the byte that was last on the data bus."""
    if _translating():
        if hint.likely and address == hint.likely - 1:
            return _read(hint.likely - 1, bus.cycles, floating)
        if address & CARTRIDGE:
            return cartridge.read(address)
        if _is_ram(address):
            return riot.riot.ram[address & 0x7F]
        if is_known(address):
            return _read(address, bus.cycles, floating)
    return _read_apart(address, bus.cycles, floating) & 0xFF


def write(address: int, value: int) -> None:
    if _translating() and hint.likely and address == hint.likely - 1:
        bus.cycles = _write(hint.likely - 1, value, bus.cycles)
    elif _translating() and _is_ram(address):
        riot.riot.ram[address & 0x7F] = value
    elif is_known(address):
        bus.cycles = _write(address, value, bus.cycles)
    else:
        bus.cycles = _write_apart(address, value, bus.cycles)


def _read(address: int, cycles: int, floating: int) -> int:
    if address & CARTRIDGE:
        return cartridge.read(address)
    if _is_ram(address):
        return riot.riot.ram[address & 0x7F]
    if address & RIOT:
        return riot.read(address, cycles)
    _note(address)
    return tia.read(address, cycles, floating)


def _write(address: int, value: int, cycles: int) -> int:
    if address & CARTRIDGE:
        cartridge.touch(address)
    elif _is_ram(address):
        riot.riot.ram[address & 0x7F] = value
    elif address & RIOT:
        riot.write(address, value, cycles)
    else:
        _note(address)
        return tia.write(address, value, cycles)
    return cycles


def _note(address: int) -> None:
    if not is_known(cartridge.cartridge.scheme):
        hint.seen = address + 1


@routine
def _read_apart(address: int, cycles: int, floating: int) -> int:
    return _read(address, cycles, floating)


@routine
def _write_apart(address: int, value: int, cycles: int) -> int:
    return _write(address, value, cycles)
