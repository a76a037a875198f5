"""Turns a ROM's program into machine code, with the meanings that the interpreter uses.

The program is cut into regions with one way in. Each becomes a function that ends by jumping to
another, with the 6502's registers in the host's, so compiling takes a time in step with the size.
Whatever is not translated is left to the interpreter: coverage changes speed and never results.
"""

import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from playfield.atari2600.compiler.functions import Function, Module
from playfield.atari2600.compiler.language import Field, cases, primitive
from playfield.atari2600.compiler.syntax import inline
from playfield.atari2600.compiler.values import Number, apply, is_dynamic
from playfield.atari2600.hardware import riot
from playfield.atari2600.hardware.bus import CARTRIDGE, bus, hint
from playfield.atari2600.hardware.cartridge import (
    HOTSPOTS,
    SLICE,
    WINDOW,
    Scheme,
    cartridge,
    mapper,
    rom_offset,
)
from playfield.atari2600.hardware.cpu import BRANCHES, JUMPS, branch_target, cpu, execute
from playfield.atari2600.hardware.opcodes import OPCODES, Instruction, Mode
from playfield.atari2600.hardware.tia import OVERLONG, tia
from playfield.atari2600.memory import LAYOUT

_REGISTERS: tuple[Any, ...] = (bus.cycles, cpu.a, cpu.x, cpu.y, cpu.result, cpu.carry)
_PC: Any = cpu.pc
_BANKS: Any = mapper.banks
_LIKELY: Any = hint.likely
_FRAME_OVER: Any = tia.frame_over
_REGION = "internal preserve_nonecc void"
_TIMER = 0x280


class Place(NamedTuple):
    pc: int
    offset: int
    """In the ROM."""

    @property
    def key(self) -> int:
        return self.offset // SLICE << 16 | self.pc


class Line(NamedTuple):
    instruction: Instruction
    operand: int


class Program:
    """The instructions that can be reached from the landings, and the regions that they form."""

    def __init__(self, rom: bytes, scheme: Scheme, landings: np.ndarray) -> None:
        self.rom, self.scheme = rom, scheme
        self.lines: dict[Place, Line] = {}
        self.heads = {Place(int(landings[at]), int(at)) for at in np.flatnonzero(landings)}
        waiting = sorted(self.heads)
        while waiting:
            place = waiting.pop()
            if place not in self.lines and (line := self._decode(place)):
                self.lines[place] = line
                later = list(self._later_landings(place))
                self.heads.update(later)
                waiting += [*self.successors(place), *later]
        self.heads &= self.lines.keys()
        self.regions = self._divide()

    def _decode(self, place: Place) -> Line | None:
        instruction = OPCODES.get(self.rom[place.offset])
        if not instruction:
            return None
        addresses = range(place.pc, place.pc + instruction.size)
        if any(address % WINDOW in HOTSPOTS[self.scheme] for address in addresses):
            return None
        if self.follow(place, addresses[-1]) != (addresses[-1], place.offset + len(addresses) - 1):
            return None
        operand = self.rom[place.offset + 1 : place.offset + instruction.size]
        return Line(instruction, int.from_bytes(operand, "little"))

    def follow(self, place: Place, pc: int) -> Place | None:
        """What `pc` leads to while `place` is in the window, if that is certain."""
        if not pc & CARTRIDGE:
            return None
        if self.scheme is Scheme.FE:
            return Place(pc, (~pc >> 13 & 1) * WINDOW + pc % WINDOW)
        if self.scheme is not Scheme.E0:
            return Place(pc, place.offset // WINDOW * WINDOW + pc % WINDOW)
        if pc % WINDOW // SLICE == 3:
            return Place(pc, 7 * SLICE + pc % SLICE)
        if pc % WINDOW // SLICE == place.pc % WINDOW // SLICE:
            return Place(pc, place.offset // SLICE * SLICE + pc % SLICE)
        return None

    def successors(self, place: Place) -> list[Place]:
        instruction, operand = self.lines[place]
        following = place.pc + instruction.size & 0xFFFF
        targets = [following]
        if instruction.name in BRANCHES:
            targets.append(branch_target(following, operand))
        elif instruction.name in JUMPS:
            targets = [operand] * instruction.goes_to_operand
        return [found for pc in targets if (found := self.follow(place, pc))]

    def _later_landings(self, place: Place) -> Iterator[Place]:
        """Where a subroutine will return to, or a switch of banks will go on."""
        instruction, operand = self.lines[place]
        after = self.follow(place, place.pc + instruction.size & 0xFFFF)
        hotspots = HOTSPOTS[self.scheme]
        if after and instruction.name == "JSR":
            yield after
        elif after and instruction.mode is Mode.ABSOLUTE and operand & CARTRIDGE:
            if operand % WINDOW in hotspots and self.scheme is Scheme.E0:
                yield after
            elif operand % WINDOW in hotspots:
                bank = hotspots.index(operand % WINDOW)
                yield Place(after.pc, bank * WINDOW + after.pc % WINDOW)

    def _divide(self) -> dict[Place, list[Place]]:
        """An instruction that two regions lead to begins one of its own."""
        while True:
            owners, shared = {head: head for head in self.heads}, set()
            regions = {head: [head] for head in sorted(self.heads)}
            for head, members in regions.items():
                for member in members:
                    for place in self.successors(member):
                        if place in self.lines and place not in owners:
                            owners[place] = head
                            members.append(place)
                        elif place not in self.heads and owners.get(place, head) != head:
                            shared.add(place)
            if not shared:
                return {head: sorted(members) for head, members in regions.items()}
            self.heads |= shared

    def wait_at(self, place: Place) -> tuple[int, str, int] | None:
        """For a loop that only waits for the timer: the register, the branch and the period."""
        load, address = self.lines[place]
        after = self.follow(place, place.pc + load.size)
        if load.mode is not Mode.ABSOLUTE or after not in self.lines:
            return None
        branch, distance = self.lines[after]
        following = after.pc + branch.size
        reads = load.name in ("LDA", "LDX", "LDY") or (load.name, branch.name) == ("BIT", "BPL")
        if not reads or (address - _TIMER, branch.name) not in riot.WAITS:
            return None
        if branch_target(following, distance) != place.pc:
            return None
        period = load.cycles + branch.cycles + 1 + (following >> 8 != place.pc >> 8)
        return address - _TIMER, branch.name, period


def _wait(register: int, branch: str, period: int) -> None:
    bus.cycles += riot.skip_waiting(register, branch, bus.cycles + 4, period)


def _overlong() -> bool:
    return bus.cycles >= OVERLONG


def _dispatch(pc: int, keys: list[int], enter: Any) -> None:
    if pc & CARTRIDGE and not tia.frame_over and not _overlong():
        for key in cases(rom_offset(pc) // SLICE << 16 | pc, keys):
            enter(key)
    cpu.pc = pc


class _Translation:
    def __init__(self, program: Program, known: dict[Field, Any], hints: np.ndarray) -> None:
        self.program, self.hints, self.module = program, hints, Module(LAYOUT, known)
        self.dispatch = self._function("dispatch")
        self.regions = {head.key: self._function(f"at {head.key:06x}") for head in program.regions}
        for head, members in program.regions.items():
            self._region(self.regions[head.key], head, members)
        self._entry_and_exit()

    def _function(self, name: str) -> Function:
        """Its arguments are the registers, and then the program counter for `dispatch`."""
        function = Function(self.module, name, _REGION, len(_REGISTERS) + 1)
        for register, value in zip(_REGISTERS, function.arguments, strict=False):
            function.keep_in_register(register, value)
        return function

    def _jump(self, function: Function, target: Function, pc: Any = None) -> None:
        registers = [function.load(register) for register in _REGISTERS]
        function.jump(target, [*registers, Number(function.code, "poison") if pc is None else pc])

    def _entry_and_exit(self) -> None:
        entry, dispatch = Function(self.module, "translated", "void"), self.dispatch
        entry.call(dispatch, [entry.load(field) for field in (*_REGISTERS, _PC)])
        entry.code.end("ret void")

        @primitive
        def enter(function: Function, key: int) -> None:
            self._jump(function, self.regions[key])

        inline(dispatch, _dispatch, [dispatch.arguments[-1], list(self.regions), enter])
        dispatch.write_back()
        dispatch.code.end("ret void")

    def _region(self, function: Function, head: Place, members: list[Place]) -> None:
        labels = {place: f"i{place.key:06x}" for place in members}
        function.code.end(f"br label %{labels[head]}")
        for place, label in labels.items():
            function.code.enter(label)
            self._instruction(function, place, labels)

    def _instruction(self, function: Function, place: Place, labels: dict[Place, str]) -> None:
        program, code = self.program, function.code
        if program.scheme is not Scheme.E0:
            function.known[_BANKS] = place.offset // WINDOW
        function.known[_LIKELY] = int(self.hints[place.offset])
        function.stored.clear()
        banks = function.load(_BANKS)

        def dispatch_if(condition: Any, pc: int) -> None:
            with function.rarely(condition):
                self._jump(function, self.dispatch, pc)

        @primitive
        def go_to(_: Function, pc: Any) -> None:
            target = None if is_dynamic(pc) else program.follow(place, pc)
            if target is None or target not in program.lines:
                return self._jump(function, self.dispatch, pc)
            if _BANKS in function.stored:
                dispatch_if(apply(operator.ne, function.load(_BANKS), banks), pc)
            if _FRAME_OVER in function.stored:
                dispatch_if(function.load(_FRAME_OVER), pc)
            if pc <= place.pc:  # every loop has such a jump, so every loop ends
                dispatch_if(inline(function, _overlong, []), pc)
            if target in labels:
                return code.end(f"br label %{labels[target]}")
            self._jump(function, self.regions[target.key])

        if wait := program.wait_at(place):
            inline(function, _wait, wait)
        instruction, operand = program.lines[place]
        inline(function, execute, [instruction, place.pc, operand, go_to])


def translate(known: dict[Field, Any], landings: np.ndarray, hints: np.ndarray) -> str:
    """LLVM text with the entry point `translated`. `known` describes the cartridge."""
    rom: Any = cartridge.rom
    scheme: Any = cartridge.scheme
    program = Program(known[rom].tobytes(), known[scheme], landings)
    return _Translation(program, known, hints).module.text()
