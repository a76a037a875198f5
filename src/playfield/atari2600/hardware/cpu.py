"""The 6502: what each instruction means, for the interpreter and the translator alike.

As in ale-py, all of an instruction's reads and writes happen at its last cycle, and the real chip's
idle reads and writes are left out, except on the stack.
"""

from collections.abc import Callable
from typing import Any

from playfield.atari2600.compiler.language import Block, byte, routine, word
from playfield.atari2600.hardware.bus import RIOT, bus, read, write
from playfield.atari2600.hardware.opcodes import Instruction, Mode
from playfield.atari2600.hardware.riot import riot

STACK, RESET_VECTOR, BREAK_VECTOR = 0x100, 0xFFFC, 0xFFFE
_N_ALONE = 0x100


class Cpu(Block):
    pc = word()
    result = word()
    """Stands for N and Z. Z is set if its low byte is 0, and N if bit 7 or bit 8 is set."""
    a, x, y, s = byte(), byte(), byte(), byte()
    carry, overflow, decimal, interrupts_off = byte(), byte(), byte(), byte()


cpu = Cpu()

# What each instruction does, by the way in which it uses its operand.
READS: dict[str, Callable[[int], None]] = {}
STORES: dict[str, Callable[[], int]] = {}
MODIFIES: dict[str, Callable[[int], int]] = {}
IMPLIED: dict[str, Callable[[], None]] = {}
JUMPS: dict[str, Callable[[int, int], int]] = {}


def _in(kind: dict[str, Any]) -> Callable[[Any], Any]:
    return lambda meaning: kind.setdefault(meaning.__name__.strip("_").upper(), meaning)


def negative() -> bool:
    return bool(cpu.result & (0x80 | _N_ALONE))


def zero() -> bool:
    return not cpu.result & 0xFF


def _flagged(value: int) -> int:
    cpu.result = value & 0xFF
    return value & 0xFF


def status() -> int:
    high = negative() << 7 | cpu.overflow << 6 | 0x30
    return high | cpu.decimal << 3 | cpu.interrupts_off << 2 | zero() << 1 | cpu.carry


def set_status(value: int) -> None:
    cpu.result = (value & 0x80) << 1 | ~value >> 1 & 1
    cpu.overflow, cpu.decimal = value >> 6 & 1, value >> 3 & 1
    cpu.interrupts_off, cpu.carry = value >> 2 & 1, value & 1


def _push(value: int) -> None:
    write(STACK + cpu.s, value)
    cpu.s -= 1


def _pull(floating: int) -> int:
    cpu.s += 1
    return read(STACK + cpu.s, floating)


def _first_pull(opcode: int) -> int:
    """It reads the top of the stack before it moves on, which matters only outside RAM."""
    if RIOT <= cpu.s < 0xFF:
        cpu.s += 1
        return riot.ram[cpu.s & 0x7F]
    return _pull(read(STACK + cpu.s, opcode))


def _push_address(address: int) -> None:
    _push(address >> 8 & 0xFF)
    _push(address & 0xFF)


def _pull_address(low: int) -> int:
    return low | _pull(low) << 8


def read_address(low_at: int, high_at: int, floating: int) -> int:
    low = read(low_at, floating)
    return low | read(high_at, low) << 8


# Loads, logic and arithmetic


@_in(READS)
def lda(value: int) -> None:
    cpu.a = _flagged(value)


@_in(READS)
def ldx(value: int) -> None:
    cpu.x = _flagged(value)


@_in(READS)
def ldy(value: int) -> None:
    cpu.y = _flagged(value)


@_in(READS)
def lax(value: int) -> None:
    cpu.a = cpu.x = _flagged(value)


@_in(READS)
def skp(value: int) -> None:
    """Nothing."""


@_in(READS)
def ora(value: int) -> None:
    cpu.a = _flagged(cpu.a | value)


@_in(READS)
def and_(value: int) -> None:
    cpu.a = _flagged(cpu.a & value)


@_in(READS)
def eor(value: int) -> None:
    cpu.a = _flagged(cpu.a ^ value)


@_in(READS)
def bit(value: int) -> None:
    cpu.result, cpu.overflow = (value & 0x80) << 1 | cpu.a & value, value >> 6 & 1


def _compare(register: int, value: int) -> None:
    cpu.carry = register >= value
    _flagged(register - value)


@_in(READS)
def cmp(value: int) -> None:
    _compare(cpu.a, value)


@_in(READS)
def cpx(value: int) -> None:
    _compare(cpu.x, value)


@_in(READS)
def cpy(value: int) -> None:
    _compare(cpu.y, value)


def _from_decimal(value: int) -> int:
    return (value >> 4) * 10 + (value & 0xF)


def _to_decimal(number: int) -> int:
    return number // 10 % 10 << 4 | number % 10


@routine
def _decimal_sum(a: int, value: int, carry: int) -> int:
    total = _from_decimal(a) + _from_decimal(value) + carry
    result = _to_decimal(total & 0xFF)
    cpu.overflow = ((a ^ result) & (result ^ value)) >> 7
    return (total > 99) << 8 | result


@routine
def _decimal_difference(a: int, value: int, carry: int) -> int:
    difference = _from_decimal(a) - _from_decimal(value) - 1 + carry
    difference += 100 if difference < 0 else 0
    # Only digits above 9 can leave it negative. This is what ale-py then gives.
    result = _from_decimal(difference & 0xFF) if difference < 0 else _to_decimal(difference)
    cpu.overflow = ((a ^ result) & (result ^ value)) >> 7
    return (a >= value + 1 - carry) << 8 | result


def _binary_sum(value: int) -> int:
    total = cpu.a + value + cpu.carry
    cpu.overflow = ((cpu.a ^ total) & (value ^ total)) >> 7 & 1
    return total


@_in(READS)
def adc(value: int) -> None:
    if cpu.decimal:  # noqa: SIM108
        total = _decimal_sum(cpu.a, value, cpu.carry)
    else:
        total = _binary_sum(value)
    cpu.a, cpu.carry = _flagged(total), total >> 8


@_in(READS)
def sbc(value: int) -> None:
    if cpu.decimal:
        total = _decimal_difference(cpu.a, value, cpu.carry)
    else:
        total = _binary_sum(value ^ 0xFF)
    cpu.a, cpu.carry = _flagged(total), total >> 8


# Stores


@_in(STORES)
def sta() -> int:
    return cpu.a


@_in(STORES)
def stx() -> int:
    return cpu.x


@_in(STORES)
def sty() -> int:
    return cpu.y


@_in(STORES)
def sax() -> int:
    return cpu.a & cpu.x


# Shifts and counts, which change memory or the accumulator


@_in(MODIFIES)
def asl(value: int) -> int:
    cpu.carry = value >> 7
    return _flagged(value << 1)


@_in(MODIFIES)
def lsr(value: int) -> int:
    cpu.carry = value & 1
    return _flagged(value >> 1)


@_in(MODIFIES)
def rol(value: int) -> int:
    carry, cpu.carry = cpu.carry, value >> 7
    return _flagged(value << 1 | carry)


@_in(MODIFIES)
def ror(value: int) -> int:
    carry, cpu.carry = cpu.carry, value & 1
    return _flagged(value >> 1 | carry << 7)


@_in(MODIFIES)
def inc(value: int) -> int:
    return _flagged(value + 1)


@_in(MODIFIES)
def dec(value: int) -> int:
    return _flagged(value - 1)


# Each of these changes memory, and then uses the new value.
COMBINED = {
    "SLO": (asl, ora),
    "RLA": (rol, and_),
    "SRE": (lsr, eor),
    "RRA": (ror, adc),
    "DCP": (dec, cmp),
    "ISB": (inc, sbc),
}


# Registers and the stack


@_in(IMPLIED)
def nop() -> None:
    """Nothing."""


@_in(IMPLIED)
def inx() -> None:
    cpu.x = inc(cpu.x)


@_in(IMPLIED)
def iny() -> None:
    cpu.y = inc(cpu.y)


@_in(IMPLIED)
def dex() -> None:
    cpu.x = dec(cpu.x)


@_in(IMPLIED)
def dey() -> None:
    cpu.y = dec(cpu.y)


@_in(IMPLIED)
def tax() -> None:
    ldx(cpu.a)


@_in(IMPLIED)
def tay() -> None:
    ldy(cpu.a)


@_in(IMPLIED)
def txa() -> None:
    lda(cpu.x)


@_in(IMPLIED)
def tya() -> None:
    lda(cpu.y)


@_in(IMPLIED)
def tsx() -> None:
    ldx(cpu.s)


@_in(IMPLIED)
def txs() -> None:
    cpu.s = cpu.x


@_in(IMPLIED)
def pha() -> None:
    _push(cpu.a)


@_in(IMPLIED)
def php() -> None:
    _push(status())


@_in(IMPLIED)
def pla() -> None:
    lda(_first_pull(0x68))


@_in(IMPLIED)
def plp() -> None:
    set_status(_first_pull(0x28))


# Flags, and branches on them


@_in(IMPLIED)
def clc() -> None:
    cpu.carry = False


@_in(IMPLIED)
def sec() -> None:
    cpu.carry = True


@_in(IMPLIED)
def cli() -> None:
    cpu.interrupts_off = False


@_in(IMPLIED)
def sei() -> None:
    cpu.interrupts_off = True


@_in(IMPLIED)
def clv() -> None:
    cpu.overflow = False


@_in(IMPLIED)
def cld() -> None:
    cpu.decimal = False


@_in(IMPLIED)
def sed() -> None:
    cpu.decimal = True


def _carry() -> bool:
    return bool(cpu.carry)


def _overflow() -> bool:
    return bool(cpu.overflow)


BRANCHES = {
    "BPL": (negative, False),
    "BMI": (negative, True),
    "BVC": (_overflow, False),
    "BVS": (_overflow, True),
    "BCC": (_carry, False),
    "BCS": (_carry, True),
    "BNE": (zero, False),
    "BEQ": (zero, True),
}


# Jumps, which take the operand's address and the next instruction's, and give where to go


@_in(JUMPS)
def jmp(address: int, following: int) -> int:
    return address


@_in(JUMPS)
def jsr(address: int, following: int) -> int:
    _push_address(following - 1)
    return address


@_in(JUMPS)
def rts(address: int, following: int) -> int:
    return _pull_address(_first_pull(0x60)) + 1 & 0xFFFF


@_in(JUMPS)
def brk(address: int, following: int) -> int:
    _push_address(following + 1)
    php()
    cpu.interrupts_off = True
    return read_address(BREAK_VECTOR, BREAK_VECTOR + 1, 0)


@_in(JUMPS)
def rti(address: int, following: int) -> int:
    flags = _first_pull(0x40)
    set_status(flags)
    return _pull_address(_pull(flags))


def _indexed(base: int, index: int, may_be_late: bool) -> int:
    if may_be_late:
        bus.cycles += (base & 0xFF) + index >> 8
    return base + index & 0xFFFF


def _locate(mode: Mode, operand: int, reading: bool) -> tuple[int, int]:
    """The operand's address, and the last byte that was fetched to find it."""
    if mode is Mode.ZERO_PAGE:
        return operand, operand
    if mode is Mode.ZERO_PAGE_X:
        return operand + cpu.x & 0xFF, operand
    if mode is Mode.ZERO_PAGE_Y:
        return operand + cpu.y & 0xFF, operand
    if mode is Mode.ABSOLUTE_X:
        return _indexed(operand, cpu.x, reading), operand >> 8
    if mode is Mode.ABSOLUTE_Y:
        return _indexed(operand, cpu.y, reading), operand >> 8
    if mode is Mode.INDIRECT_X:
        pointer = operand + cpu.x & 0xFF
        address = read_address(pointer, pointer + 1, operand)
        return address, address >> 8
    if mode is Mode.INDIRECT_Y:
        base = read_address(operand, operand + 1, operand)
        return _indexed(base, cpu.y, reading), base >> 8
    if mode is Mode.INDIRECT:  # the pointer does not carry into its high byte
        return read_address(operand, operand & 0xFF00 | operand + 1 & 0xFF, operand >> 8), 0
    return operand, operand >> 8


def branch_target(following: int, operand: int) -> int:
    return following + (operand ^ 0x80) - 0x80 & 0xFFFF


def execute(instruction: Instruction, pc: int, operand: int, go_to: Callable[[int], None]) -> None:
    """Run the instruction at `pc`, and end by calling `go_to` with the next one's address."""
    name, mode, cycles = instruction
    following = pc + instruction.size & 0xFFFF
    bus.cycles += cycles
    address, floating = _locate(mode, operand, name in READS)
    if name in JUMPS:
        return go_to(JUMPS[name](address, following))
    if name in BRANCHES:
        flag, taken_if = BRANCHES[name]
        if flag() == taken_if:
            target = branch_target(following, operand)
            bus.cycles += 1 + (target >> 8 != following >> 8)
            return go_to(target)
    elif name in IMPLIED:
        IMPLIED[name]()
    elif name in READS:
        READS[name](operand if mode is Mode.IMMEDIATE else read(address, floating))
    elif name in STORES:
        write(address, STORES[name]())
    elif mode is Mode.ACCUMULATOR:
        cpu.a = MODIFIES[name](cpu.a)
    elif name in MODIFIES:
        write(address, MODIFIES[name](read(address, floating)))
    else:
        modify, use = COMBINED[name]
        value = modify(read(address, floating))
        write(address, value)
        use(value)
    return go_to(following)


def reset() -> None:
    cpu.a = cpu.x = cpu.y = 0
    cpu.s = 0xFF
    set_status(0)
    cpu.pc = read_address(RESET_VECTOR, RESET_VECTOR + 1, 0)
