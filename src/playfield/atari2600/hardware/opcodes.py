"""The 6502's instruction set, as data. `cpu.py` says what each instruction means."""

from enum import Enum
from typing import NamedTuple


class Mode(Enum):
    """How an instruction finds its operand."""

    IMPLIED = "imp"
    ACCUMULATOR = "acc"
    IMMEDIATE = "#"
    RELATIVE = "rel"
    ZERO_PAGE = "zp"
    ZERO_PAGE_X = "zp,x"
    ZERO_PAGE_Y = "zp,y"
    INDIRECT_X = "(zp,x)"
    INDIRECT_Y = "(zp),y"
    ABSOLUTE = "abs"
    ABSOLUTE_X = "abs,x"
    ABSOLUTE_Y = "abs,y"
    INDIRECT = "(abs)"

    @property
    def operand_bytes(self) -> int:
        return 2 if "abs" in self.value else 0 if self.value in ("imp", "acc") else 1


class Instruction(NamedTuple):
    name: str
    mode: Mode
    cycles: int
    """Without the extra ones of a branch that is taken or a read that crosses a page."""

    @property
    def size(self) -> int:
        return 1 + self.mode.operand_bytes

    @property
    def goes_to_operand(self) -> bool:
        return self.name in ("JMP", "JSR") and self.mode is Mode.ABSOLUTE


# Each cell is OPCODE:CYCLES.
_WITH_MEMORY = """
     #     zp    zp,x  zp,y  abs   abs,x abs,y (zp,x) (zp),y acc
ORA  09:2  05:3  15:4  -     0D:4  1D:4  19:4  01:6   11:5   -
AND  29:2  25:3  35:4  -     2D:4  3D:4  39:4  21:6   31:5   -
EOR  49:2  45:3  55:4  -     4D:4  5D:4  59:4  41:6   51:5   -
ADC  69:2  65:3  75:4  -     6D:4  7D:4  79:4  61:6   71:5   -
SBC  E9:2  E5:3  F5:4  -     ED:4  FD:4  F9:4  E1:6   F1:5   -
CMP  C9:2  C5:3  D5:4  -     CD:4  DD:4  D9:4  C1:6   D1:5   -
CPX  E0:2  E4:3  -     -     EC:4  -     -     -      -      -
CPY  C0:2  C4:3  -     -     CC:4  -     -     -      -      -
BIT  -     24:3  -     -     2C:4  -     -     -      -      -
LDA  A9:2  A5:3  B5:4  -     AD:4  BD:4  B9:4  A1:6   B1:5   -
LDX  A2:2  A6:3  -     B6:4  AE:4  -     BE:4  -      -      -
LDY  A0:2  A4:3  B4:4  -     AC:4  BC:4  -     -      -      -
STA  -     85:3  95:4  -     8D:4  9D:5  99:5  81:6   91:6   -
STX  -     86:3  -     96:4  8E:4  -     -     -      -      -
STY  -     84:3  94:4  -     8C:4  -     -     -      -      -
ASL  -     06:5  16:6  -     0E:6  1E:7  -     -      -      0A:2
ROL  -     26:5  36:6  -     2E:6  3E:7  -     -      -      2A:2
LSR  -     46:5  56:6  -     4E:6  5E:7  -     -      -      4A:2
ROR  -     66:5  76:6  -     6E:6  7E:7  -     -      -      6A:2
DEC  -     C6:5  D6:6  -     CE:6  DE:7  -     -      -      -
INC  -     E6:5  F6:6  -     EE:6  FE:7  -     -      -      -
"""
_JUMPS = """
     abs   (abs) imp
JMP  4C:3  6C:5  -
JSR  20:6  -     -
RTS  -     -     60:6
BRK  -     -     00:7
RTI  -     -     40:6
"""
_BRANCHES = "BPL 10:2  BMI 30:2  BVC 50:2  BVS 70:2  BCC 90:2  BCS B0:2  BNE D0:2  BEQ F0:2"
_IMPLIED = """
PHP 08:3  PLP 28:4  PHA 48:3  PLA 68:4  DEY 88:2  DEX CA:2  INY C8:2  INX E8:2
CLC 18:2  SEC 38:2  CLI 58:2  SEI 78:2  CLV B8:2  CLD D8:2  SED F8:2  NOP EA:2
TAX AA:2  TXA 8A:2  TAY A8:2  TYA 98:2  TSX BA:2  TXS 9A:2
"""
# Those that the makers did not document, and that every chip runs alike. SKP reads and ignores.
# ale-py gives LAX zp four cycles, where the chip takes three.
_UNDOCUMENTED = """
     #     zp    zp,x  zp,y  abs   abs,x abs,y (zp,x) (zp),y imp
SLO  -     07:5  17:6  -     0F:6  1F:7  1B:7  03:8   13:8   -
RLA  -     27:5  37:6  -     2F:6  3F:7  3B:7  23:8   33:8   -
SRE  -     47:5  57:6  -     4F:6  5F:7  5B:7  43:8   53:8   -
RRA  -     67:5  77:6  -     6F:6  7F:7  7B:7  63:8   73:8   -
DCP  -     C7:5  D7:6  -     CF:6  DF:7  DB:7  C3:8   D3:8   -
ISB  -     E7:5  F7:6  -     EF:6  FF:7  FB:7  E3:8   F3:8   -
SAX  -     87:3  -     97:4  8F:4  -     -     83:6   -      -
LAX  -     A7:4  -     B7:4  AF:4  -     BF:4  A3:6   B3:5   -
SKP  80:2  04:3  14:4  -     0C:4  1C:4  -     -      -      -
NOP  -     -     -     -     -     -     -     -      -      1A:2
"""


def _cell(name: str, mode: Mode, cell: str) -> tuple[int, Instruction]:
    opcode, cycles = cell.split(":")
    return int(opcode, 16), Instruction(name, mode, int(cycles))


def _table(text: str) -> dict[int, Instruction]:
    modes, *rows = (line.split() for line in text.strip().splitlines())
    return dict(
        _cell(name, Mode(mode), cell)
        for name, *cells in rows
        for mode, cell in zip(modes, cells, strict=True)
        if cell != "-"
    )


def _list(text: str, mode: Mode) -> dict[int, Instruction]:
    names, cells = text.split()[::2], text.split()[1::2]
    return dict(_cell(name, mode, cell) for name, cell in zip(names, cells, strict=True))


OPCODES = {
    **_table(_UNDOCUMENTED),
    **_table(_WITH_MEMORY),
    **_table(_JUMPS),
    **_list(_BRANCHES, Mode.RELATIVE),
    **_list(_IMPLIED, Mode.IMPLIED),
}
