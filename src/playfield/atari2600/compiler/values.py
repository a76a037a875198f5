"""Values that exist only at run time, and the LLVM text that computes them.

The text is written directly, as llvmlite's own builder would take longer than LLVM does.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

_LOWEST, _HIGHEST = -(1 << 63), (1 << 63) - 1


class Code:
    """The basic blocks of one function."""

    def __init__(self) -> None:
        self.blocks: dict[str, list[str]] = {}
        self.block: str | None = None
        """Where instructions go. None after a jump, where nothing can run."""
        self._names = 0
        self.enter("entry")

    def name(self) -> str:
        self._names += 1
        return f"n{self._names}"

    def enter(self, label: str) -> None:
        self.blocks[label], self.block = [], label

    def do(self, text: str) -> None:
        if self.block:
            self.blocks[self.block].append(text)

    def compute(self, text: str) -> str:
        name = f"%{self.name()}"
        self.do(f"{name} = {text}")
        return name

    def end(self, text: str) -> None:
        self.do(text)
        self.block = None

    def text(self) -> str:
        return "\n".join(f"{label}:\n" + "\n".join(lines) for label, lines in self.blocks.items())


class Number:
    """A signed 64-bit integer, and the bounds that it is known to keep.

    The bounds settle many tests while compiling, such as which chip an indexed address reaches.
    """

    type = "i64"

    def __init__(
        self, code: Code, name: str, low: int = _LOWEST, high: int = _HIGHEST, flag: str = ""
    ) -> None:
        self.code, self.name, self.flag = code, name, flag
        self.low, self.high = (low, high) if _LOWEST <= low <= high <= _HIGHEST else _ANY

    def __bool__(self) -> bool:
        raise TypeError("This value is not known while compiling.")

    def truth(self) -> "str | bool":
        """The name of an i1, or the answer if it is certain."""
        if self.low > 0 or self.high < 0:
            return True
        return self.flag or self.code.compute(f"icmp ne i64 {self.name}, 0")


class Vector:
    """Lanes of unsigned integers, which wrap around. Lanes of one bit make a mask."""

    def __init__(self, code: Code, name: str, lanes: int, bits: int) -> None:
        self.code, self.name, self.lanes, self.bits = code, name, lanes, bits
        self.type = f"<{lanes} x i{bits}>"

    def made(self, text: str, lanes: int = 0, bits: int = 0) -> "Vector":
        return Vector(self.code, self.code.compute(text), lanes or self.lanes, bits or self.bits)

    def like(self, value: Any) -> str:
        """A vector, a number for every lane, or a constant for each, as an operand of this type."""
        lane = f"i{self.bits}"
        if isinstance(value, Vector):
            return value.name
        if isinstance(value, Number):
            narrow = resize(self.code, value.name, 64, self.bits)
            first = self.code.compute(f"insertelement {self.type} poison, {lane} {narrow}, i32 0")
            return self.code.compute(
                f"shufflevector {self.type} {first}, {self.type} poison, "
                f"<{self.lanes} x i32> zeroinitializer"
            )
        return constants(value if hasattr(value, "__len__") else [value] * self.lanes, self.bits)


_ANY = (_LOWEST, _HIGHEST)


def constants(numbers: Sequence[int], bits: int) -> str:
    return "<" + ", ".join(f"i{bits} {int(number)}" for number in numbers) + ">"


def resize(code: Code, name: str, old: int, new: int, signed: bool = False) -> str:
    change = "trunc" if new < old else "sext" if signed else "zext"
    return name if old == new else code.compute(f"{change} i{old} {name} to i{new}")


def is_dynamic(value: Any) -> bool:
    return isinstance(value, Number | Vector)


def name_of(value: Any) -> str:
    return value.name if is_dynamic(value) else str(int(value))


def bounds(value: Any) -> tuple[int, int]:
    return (value.low, value.high) if isinstance(value, Number) else (int(value), int(value))


def truth(value: Any) -> str | bool:
    return value.truth() if isinstance(value, Number) else bool(value)


def from_flag(code: Code, flag: str) -> Number:
    return Number(code, code.compute(f"zext i1 {flag} to i64"), 0, 1, flag)


# Python's operator, and LLVM's for numbers and for vectors.
ARITHMETIC: dict[Callable[[Any, Any], Any], tuple[str, str]] = {
    operator.add: ("add", "add"),
    operator.sub: ("sub", "sub"),
    operator.mul: ("mul", "mul"),
    operator.floordiv: ("udiv", "udiv"),
    operator.mod: ("urem", "urem"),
    operator.and_: ("and", "and"),
    operator.or_: ("or", "or"),
    operator.xor: ("xor", "xor"),
    operator.lshift: ("shl", "shl"),
    operator.rshift: ("ashr", "lshr"),
}
COMPARISONS: dict[Callable[[Any, Any], Any], tuple[str, str]] = {
    operator.eq: ("eq", "eq"),
    operator.ne: ("ne", "ne"),
    operator.lt: ("slt", "ult"),
    operator.le: ("sle", "ule"),
    operator.gt: ("sgt", "ugt"),
    operator.ge: ("sge", "uge"),
}


def apply(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    """A binary operator on constants, numbers or vectors."""
    if not is_dynamic(left) and not is_dynamic(right):
        return operation(left, right)
    if isinstance(vector := left if isinstance(left, Vector) else right, Vector):
        operands = f"{vector.type} {vector.like(left)}, {vector.like(right)}"
        if operation in COMPARISONS:
            return vector.made(f"icmp {COMPARISONS[operation][1]} {operands}", bits=1)
        return vector.made(f"{ARITHMETIC[operation][1]} {operands}")
    code = (left if isinstance(left, Number) else right).code
    operands = f"i64 {name_of(left)}, {name_of(right)}"
    if operation in COMPARISONS:
        low, high = _bounds_of(operator.sub, bounds(left), bounds(right))
        answers = {operation(gap, 0) for gap in (low, high, min(max(low, 0), high))}
        if len(answers) == 1:
            return answers.pop()
        return from_flag(code, code.compute(f"icmp {COMPARISONS[operation][0]} {operands}"))
    low, high = _bounds_of(operation, bounds(left), bounds(right))
    if low == high:
        return low
    return Number(code, code.compute(f"{ARITHMETIC[operation][0]} {operands}"), low, high)


def _bounds_of(
    operation: Callable[[Any, Any], Any], left: tuple[int, int], right: tuple[int, int]
) -> tuple[int, int]:
    (low, high), (least, most) = left, right
    if operation in (operator.add, operator.sub, operator.mul) or (
        operation in (operator.lshift, operator.rshift) and 0 <= least <= most < 64
    ):
        corners = [operation(one, other) for one in left for other in right]
        return min(corners), max(corners)
    if least < 0:
        return _ANY
    if operation is operator.mod:
        return 0, most - 1
    if operation is operator.and_:
        varying = (1 << (low ^ high).bit_length()) - 1
        if low < 0 or least != most:
            return 0, most
        if most & varying == varying:
            return low & most, high & most
        return low & most & ~varying, (low | varying) & most
    if low >= 0 and operation is operator.floordiv:
        return 0, high
    if low >= 0 and operation in (operator.or_, operator.xor):
        ceiling = min(high + most, (1 << max(high, most).bit_length()) - 1)
        return max(low, least) if operation is operator.or_ else 0, ceiling
    return _ANY


def choose(condition: Any, one: Any, other: Any) -> Any:
    """`one if condition else other`, without a jump. With a mask, lane by lane."""
    if isinstance(condition, Vector):
        shape = next(
            (value for value in (one, other) if isinstance(value, Vector)),
            Vector(condition.code, "", condition.lanes, 8),
        )
        sides = f"{shape.type} {shape.like(one)}, {shape.type} {shape.like(other)}"
        return shape.made(f"select {condition.type} {condition.name}, {sides}")
    flag = truth(condition)
    if isinstance(flag, bool):
        return one if flag else other
    name = condition.code.compute(f"select i1 {flag}, i64 {name_of(one)}, i64 {name_of(other)}")
    ends = (*bounds(one), *bounds(other))
    return Number(condition.code, name, min(ends), max(ends))
