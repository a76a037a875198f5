"""The whole console: resetting it, and running it for a frame."""

import numpy as np

from playfield.atari2600.compiler.language import (
    Block,
    array,
    call,
    cases,
    integer,
    long,
    routine,
    table,
)
from playfield.atari2600.hardware import cartridge, controllers, cpu, riot, tia
from playfield.atari2600.hardware.beam import beam, catch_up, pixel_at, review
from playfield.atari2600.hardware.bus import CARTRIDGE, bus, hint, read
from playfield.atari2600.hardware.objects import objects
from playfield.atari2600.hardware.opcodes import OPCODES

MOST_INSTRUCTIONS = 25_000
"""ale-py returns after this many, and goes on with the same frame at the next call."""

STATE: dict[str, Block] = {
    "riot": riot.riot,
    "bus": bus,
    "cpu": cpu.cpu,
    "mapper": cartridge.mapper,
    "tia": tia.tia,
    "beam": beam,
    "objects": objects,
    "controls": controllers.controls,
}
"""All that changes as the console runs."""


class Run(Block):
    translated = long()
    """The address of the ROM's translation, or 0."""
    painted_from, painted_to = integer(), integer()
    """The pixels that the last call reached. The rest of the screen is not its work."""
    interpreted = long()
    """A count of instructions."""
    sizes = table(np.uint8, [OPCODES[code].size if code in OPCODES else 1 for code in range(256)])
    landings = array(np.uint16, cartridge.LARGEST)
    """By place in the ROM, the address at which the interpreter came there in a way that the
    program's text does not show, or 0. The translator starts from these."""
    hints = array(np.uint16, cartridge.LARGEST)
    """By place in the ROM, the last address in the TIA that the instruction there reached."""


run = Run()


def reset(timer: int) -> None:
    """Finish a reset, once all the state but the RAM and the switches is 0."""
    tia.tia.frame_over, tia.tia.vsync_done_at = True, tia.NEVER
    controllers.controls.resistance = controllers.CENTRE
    riot.set_timer(timer, 6, 0)
    cartridge.reset()
    cpu.reset()


def _go_to(address: int) -> None:
    cpu.cpu.pc = address


@routine
def _interpret() -> None:
    """One instruction."""
    pc, banks = cpu.cpu.pc, cartridge.mapper.banks
    opcode, operand = _fetch(pc, 0), 0
    if run.sizes[opcode] > 1:
        operand = _fetch(pc + 1, opcode)
    if run.sizes[opcode] > 2:
        operand |= _fetch(pc + 2, operand) << 8
    started, place, jumped, hint.seen = bus.cycles, cartridge.rom_offset(pc), False, 0
    for known in cases(opcode, OPCODES):
        instruction = OPCODES[known]
        cpu.execute(instruction, pc, operand, _go_to)
        jumped = instruction.name in cpu.JUMPS and not instruction.goes_to_operand
    if bus.cycles == started:  # an opcode that is not in the table passes for NOP
        cpu.execute(OPCODES[0xEA], pc, operand, _go_to)
    if hint.seen:
        run.hints[place] = hint.seen
    elsewhere = cartridge.cartridge.scheme == cartridge.Scheme.E0 and (pc ^ cpu.cpu.pc) >> 10
    if jumped or elsewhere or banks != cartridge.mapper.banks or not pc & CARTRIDGE:
        _note_landing()
    run.interpreted += 1


def _fetch(address: int, floating: int) -> int:
    if address & CARTRIDGE:
        return cartridge.read(address)
    return read(address & 0xFFFF, floating)


def _note_landing() -> None:
    if cpu.cpu.pc & CARTRIDGE:
        run.landings[cartridge.rom_offset(cpu.cpu.pc)] = cpu.cpu.pc


@routine
def _begin() -> None:
    if tia.tia.frame_over:
        gone = bus.cycles - bus.cycles % tia.CYCLES_A_LINE
        bus.cycles -= gone
        riot.riot.timer_set_at -= gone
        tia.begin_frame(gone)
    run.painted_from = pixel_at(beam.clock)
    review()


def _end() -> None:
    catch_up(tia.tia.touched_at)
    run.painted_to = pixel_at(tia.tia.touched_at)
    beam.clock = tia.tia.touched_at


def interpret_frame() -> None:
    _begin()
    _note_landing()
    for _ in range(MOST_INSTRUCTIONS):
        _interpret()
        if tia.tia.frame_over:
            break
    _end()


def translated_frame() -> bool:
    """The same, but quicker. Translated code counts no instructions and lets a frame run too
    long, so in such a frame this gives False, and leaves the console in no state to go on."""
    _begin()
    while bus.cycles < tia.OVERLONG and not tia.tia.frame_over:
        started = bus.cycles
        call(run.translated)
        if not tia.tia.frame_over:
            if bus.cycles != started:  # the translation has led to code that it lacks
                _note_landing()
            _interpret()
    if bus.cycles >= tia.OVERLONG:
        return False
    _end()
    return True
