"""The 6502 on its own, against answers worked out from its data sheet."""

from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.emulator.assembler import assemble, rom
from playfield.atari2600.hardware import cpu
from playfield.atari2600.hardware.opcodes import OPCODES
from tests.atari2600.bench import console

N, V, D, I, Z, C = 0x80, 0x40, 0x08, 0x04, 0x02, 0x01  # noqa: E741
BYTES = st.integers(0, 255)
# It saves the status, and ends the frame.
END = "php; lda #2; sta VSYNC;" + "nop;" * 39 + "lda #0; sta VSYNC"
END_CYCLES = 3 + 2 + 3 + 78 + 2 + 3


class Outcome(NamedTuple):
    a: int
    x: int
    y: int
    flags: int
    cycles: int
    ram: list[int]


def run(source, a=0, x=0, y=0, flags=0, ram=None, on_break=0xF000):
    machine = console(rom(f"{source}; done: sta $FD; {END}", on_break))
    registers, memory = machine.fields["cpu"], machine.fields["riot"]["ram"]
    registers["a"], registers["x"], registers["y"], registers["s"] = a, x, y, 0xF0
    registers["result"] = (flags & N) << 1 | (not flags & Z)
    for name, bit in (("overflow", V), ("decimal", D), ("interrupts_off", I), ("carry", C)):
        registers[name] = bool(flags & bit)
    for address, value in (ram or {}).items():
        memory[address - 0x80] = value
    machine.play([0])
    saved = [0] * 0x80 + memory.tolist()
    cycles = machine.fields["bus"]["cycles"] - END_CYCLES - 3
    flags = saved[int(registers["s"]) + 1] & ~0x30
    return Outcome(saved[0xFD], registers["x"], registers["y"], flags, cycles, saved)


def nz(value):
    return value & N | Z * (value & 0xFF == 0)


def signed(value):
    return value - 256 * (value > 127)


def test_the_table_has_every_documented_opcode_and_a_meaning_for_each():
    kinds = (cpu.READS, cpu.STORES, cpu.MODIFIES, cpu.IMPLIED, cpu.BRANCHES, cpu.JUMPS)
    meanings = [name for kind in (*kinds, cpu.COMBINED) for name in kind]
    assert sorted(meanings) == sorted({instruction.name for instruction in OPCODES.values()})
    undocumented = {*cpu.COMBINED, "SAX", "LAX", "SKP"}
    assert sum(found.name not in undocumented for found in OPCODES.values()) == 151 + 1


@given(BYTES, BYTES, st.booleans())
def test_binary_sums_and_differences(a, value, carry):
    total, exact = a + value + carry, signed(a) + signed(value) + carry
    got = run(f"adc #{value}", a, flags=carry)
    assert (got.a, got.flags) == (
        total & 0xFF,
        nz(total) | total >> 8 | V * (not -129 < exact < 128),
    )
    total, exact = a - value - (not carry), signed(a) - signed(value) - (not carry)
    got = run(f"sbc #{value}", a, flags=carry)
    assert got.a == total & 0xFF
    assert got.flags == nz(total) | (total >= 0) | V * (not -129 < exact < 128)


@given(st.integers(0, 99), st.integers(0, 99), st.booleans())
def test_decimal_sums_and_differences(a, value, carry):
    for name, total in (("adc", a + value + carry), ("sbc", a - value - (not carry) + 100)):
        got = run(f"{name} #${value}", int(str(a), 16), flags=D | carry)
        assert (f"{got.a:x}", got.flags & C) == (str(total % 100), total // 100)


@given(BYTES, BYTES)
def test_logic_and_comparisons(a, value):
    for name, result in (("and", a & value), ("ora", a | value), ("eor", a ^ value)):
        got = run(f"{name} #{value}", a)
        assert (got.a, got.flags) == (result, nz(result))
    for name, register in (("cmp", "a"), ("cpx", "x"), ("cpy", "y")):
        assert run(f"{name} #{value}", **{register: a}).flags == nz(a - value) | (a >= value)
    assert run("bit $80", a, ram={0x80: value}).flags == value & (N | V) | Z * (not a & value)


@given(BYTES, st.booleans())
def test_shifts_and_counts(value, carry):
    for name, result, carry_out in (
        ("asl", value << 1, value >> 7),
        ("rol", value << 1 | carry, value >> 7),
        ("lsr", value >> 1, value & 1),
        ("ror", value >> 1 | carry << 7, value & 1),
        ("inc", value + 1, carry),
        ("dec", value - 1, carry),
    ):
        got = run(f"{name} $80", flags=carry, ram={0x80: value})
        assert (got.ram[0x80], got.flags, got.cycles) == (result & 0xFF, nz(result) | carry_out, 5)


@pytest.mark.parametrize(
    ("source", "cycles"),
    [
        ("lda $93", 3),
        ("lda $91,x", 4),
        ("ldx #$C3; lda $D0,x", 2 + 4),  # wraps within the zero page
        ("lda $0193", 4),
        ("lda $0190,y", 4),
        ("ldy #$A3; lda $00F0,y", 2 + 5),  # crosses a page
        ("lda ($9E,x)", 6),
        ("lda ($A2),y", 5),
        ("ldy #$A3; lda ($A4),y", 2 + 6),
        ("lda #7; sta $0190,y", 2 + 5),  # a store always takes the longer time
    ],
)
def test_addressing(source, cycles):
    got = run(source, x=2, y=3, ram={0x93: 7, 0xA0: 0x93, 0xA2: 0x90, 0xA4: 0xF0})
    assert (got.a, got.cycles) == (7, cycles)


@pytest.mark.parametrize(
    ("name", "flag"), [("bpl bmi", N), ("bvc bvs", V), ("bcc bcs", C), ("bne beq", Z)]
)
def test_branches(name, flag):
    for taken_if, branch in enumerate(name.split()):
        for is_set in (0, 1):
            got = run(f"{branch} done; ldx #1", flags=flag * is_set)
            assert (got.x, got.cycles) == ((0, 3) if is_set == taken_if else (1, 4))


def test_a_branch_to_another_page_takes_a_cycle_more():
    assert run("nop;" * 253 + "bne done; nop; nop").cycles == 2 * 253 + 4


def test_subroutines_and_the_stack():
    got = run("jsr routine; iny; jmp done; routine: tsx; pha; lda #0; pla; rts", a=9)
    assert (got.a, got.x, got.y, got.cycles) == (9, 0xEE, 1, 6 + 2 + 3 + 2 + 4 + 6 + 2 + 3)
    assert run("jsr next; next: pla; tax; pla")[:2] == (0xF0, 0x02)


@given(BYTES)
def test_the_status_goes_through_the_stack(flags):
    assert run("pha; plp", flags).flags == flags & ~0x30


def test_break_skips_a_byte_and_comes_back():
    handler = 0xF000 + len(assemble("brk; inx; jmp $F000"))
    got = run("brk; inx; jmp done; php; pla; clc; rti", flags=C, on_break=handler)
    assert (got.a, got.x, got.flags) == (0x30 | I | C, 0, C)


def test_an_indirect_jump_does_not_carry_into_the_next_page():
    source = "jmp ($F1FF); inx;" + "nop;" * 0xFC + "byte $F2;" + "nop;" * 0xFE + "byte 1; byte 0"
    assert run(source)[1::3] == (0, 5)
