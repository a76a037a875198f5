"""A small 6502 assembler, for ROMs that ask ale-py one question each."""

import re

from playfield.atari2600.hardware.opcodes import OPCODES, Mode
from playfield.atari2600.hardware.tia import REGISTERS

_NAMES = {name: address for address, name in enumerate(REGISTERS)}
_NAMES |= {"SWCHA": 0x280, "SWCHB": 0x282, "INTIM": 0x284, "TIMINT": 0x285, "INPT4": 0x0C}
_NAMES |= {"TIM1T": 0x294, "TIM8T": 0x295, "TIM64T": 0x296, "T1024T": 0x297}
_OPCODES = {(found.name, found.mode.value): code for code, found in OPCODES.items()}
_LINE = re.compile(r"(?:(\w+):)? *(\w+)? *([#(]?)([$\w]*)(.*)")

VSYNC = "lda #2; sta VSYNC; sta WSYNC; sta WSYNC; sta WSYNC; lda #0; sta VSYNC"


def _line(line: str, pc: int, names: dict[str, int]) -> bytes:
    label, name, before, word, after = _LINE.fullmatch(line.strip()).groups()
    names[label] = pc
    if not name:
        return b""
    name, number = name.upper(), word.replace("$", "0x")
    value = int(number, 0) if number[:1].isdigit() else names.get(word, pc | 0x100)
    if name == "BYTE":
        return bytes([value])
    shapes = [f"{before}{size}{after}" for size in ("zp", "abs")[value > 0xFF :]]
    shapes = ["#"] if before == "#" else [*shapes, "rel"] if word else ["imp", "acc"]
    mode = next(Mode(shape) for shape in shapes if (name, shape) in _OPCODES)
    operand = value - pc - 2 if mode is Mode.RELATIVE else value
    return bytes([_OPCODES[name, mode.value], operand & 0xFF, operand >> 8 & 0xFF])[
        : 1 + mode.operand_bytes
    ]


def assemble(source: str, origin: int = 0xF000) -> bytes:
    """Lines end with a semicolon or a newline, and `byte N` is data."""
    names = dict(_NAMES)
    for _ in range(3):  # until the labels have settled
        code = b""
        for line in re.split("[;\n]", source):
            code += _line(line, origin + len(code), names)
    return code


def rom(source: str, on_break: int = 0xF000) -> bytes:
    return assemble(source).ljust(0xFFC, b"\xea") + b"\x00\xf0" + on_break.to_bytes(2, "little")


def wait(cycles: int) -> str:
    """Any number but 1. It may change the flags."""
    return "bit $80;" * (cycles % 2) + "nop;" * (cycles // 2 - cycles % 2)
