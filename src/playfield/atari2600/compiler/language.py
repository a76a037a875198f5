"""What compiled code is written with.

Compiled functions are ordinary Python with these rules:

- Whatever is known while compiling is worked out then, and may be any object. The rest are signed
  64-bit integers or vectors. `//` and `%` are only for numbers that are not negative.
- Memory is the fields of `Block`s. All of them lie in one array, at the places that a `Layout`
  gives them, and each thread has an array of its own.
- A call is inlined, unless the function is a `routine`. A loop over a `range` stays a loop, and one
  over anything else is unrolled.
- `and`, `or` and `x if c else y` work out both sides, so neither side may have an effect.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar, cast

import numpy as np

from playfield.atari2600.compiler.values import Number, Vector, choose, constants, name_of

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")
Lanes = Any
"""A vector, in annotations."""

CACHE_LINE = 64


class Field:
    """An integer in memory. Storing keeps as many low bits as fit."""

    def __init__(
        self, dtype: Any, shape: tuple[int, ...] = (), values: Any = None, most: int | None = None
    ) -> None:
        """With `most`, code relies on it lying between 0 and that, as it does for an index."""
        self.dtype, self.shape, self.values, self.most = np.dtype(dtype), shape, values, most
        self.item: np.dtype[Any] = self.dtype
        """What compiled code loads and stores."""


class Array(Field):
    """Integers in memory. Nothing checks an index."""

    def __getitem__(self, index: int) -> int:
        raise NotImplementedError("Only compiled code can use an Array.")

    def __setitem__(self, index: int, value: int) -> None:
        raise NotImplementedError("Only compiled code can use an Array.")


class Pointer(Array):
    """The address of an array that lies elsewhere."""

    def __init__(self, dtype: Any) -> None:
        super().__init__(np.uint64)
        self.item = np.dtype(dtype)


def byte(most: int | None = None) -> int:
    return cast("int", Field(np.uint8, most=most))


def word() -> int:
    return cast("int", Field(np.uint16))


def integer() -> int:
    return cast("int", Field(np.int32))


def long(most: int | None = None) -> int:
    return cast("int", Field(np.int64, most=most))


def array(dtype: Any, length: int, most: int | None = None) -> Array:
    return Array(dtype, (length,), most=most)


def table(dtype: Any, values: Any) -> Array:
    """An array that never changes."""
    flat = np.asarray(values).astype(dtype).reshape(-1)
    return Array(dtype, flat.shape, flat)


class Block:
    """Fields that belong together. Declare them in the class, and make one instance a part."""

    def __init__(self) -> None:
        self.parts: dict[str, Field | Block] = {}
        for name, part in vars(type(self)).items():
            if isinstance(part, Field | Block):
                own = type(part)() if isinstance(part, Block) else _copy(part)
                self.parts[name] = vars(self)[name] = own


def _copy(field: Field) -> Field:
    twin = object.__new__(type(field))
    vars(twin).update(vars(field))
    return twin


class Layout:
    """Where every field lies. Each group of blocks begins a cache line, and fills its last one."""

    def __init__(self, *groups: dict[str, Block]) -> None:
        self.offsets: dict[Field, int] = {}
        self.size = 0
        self.ends: list[int] = []
        """Of each group."""
        names, formats, offsets = [], [], []
        for group in groups:
            for name, block in group.items():
                self.size += -self.size % 8
                names.append(name)
                offsets.append(self.size)
                formats.append(self._place(block))
            self.size += -self.size % CACHE_LINE
            self.ends.append(self.size)
        self.dtype = _record(names, formats, offsets, self.size)

    def _place(self, block: Block) -> np.dtype[Any]:
        start, formats, offsets = self.size, [], []
        for part in block.parts.values():
            if isinstance(part, Block):
                offsets.append(self.size - start)
                formats.append(self._place(part))
                continue
            kind = np.dtype((part.dtype, part.shape))
            self.size += -self.size % (CACHE_LINE if kind.itemsize > 256 else part.dtype.itemsize)
            self.offsets[part] = self.size
            offsets.append(self.size - start)
            formats.append(kind)
            self.size += kind.itemsize
        return _record(list(block.parts), formats, offsets, self.size - start)

    def allocate(self, known: dict[Any, Any]) -> np.ndarray:
        """Bytes for all the fields, with the tables and the `known` ones filled in."""
        spare = np.zeros(self.size + CACHE_LINE, np.uint8)
        memory = spare[-spare.ctypes.data % CACHE_LINE :][: self.size]
        for field in self.offsets:
            if (value := known.get(field, field.values)) is not None:
                self.column(memory[None], field)[:] = value
        return memory

    def column(self, rows: np.ndarray, field: Any) -> np.ndarray:
        """A view of one field in rows that each hold the first bytes of a memory."""
        size = field.dtype.itemsize * (field.shape or (1,))[0]
        return np.asarray(rows[:, self.offsets[field] :][:, :size].view(field.dtype))

    def in_bounds(self, rows: np.ndarray) -> bool:
        """Whether such rows keep every field's `most`."""
        for field, offset in self.offsets.items():
            if field.most is not None and offset < rows.shape[1]:
                values = self.column(rows, field)
                if ((values < 0) | (values > field.most)).any():
                    return False
        return True


def _record(names: list[str], formats: list[Any], offsets: list[int], size: int) -> np.dtype[Any]:
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


def routine(function: F) -> F:
    """Compile this function once and call it. It takes and returns numbers; any other argument
    must be known while compiling, and gives it a version of its own."""
    vars(function)["routine"] = True
    return function


def primitive(function: Callable[..., T]) -> Callable[..., T]:
    """Run this function while compiling, with the function being compiled as its first argument."""
    vars(function)["primitive"] = True
    return function


class cases(Generic[T]):  # noqa: N801
    """`for known in cases(number, options):` compiles its body once for each option, and runs the
    one that equals the number, if any does."""

    def __init__(self, number: int, options: Iterable[T]) -> None:
        self.number, self.options = number, options

    def __iter__(self) -> Iterator[T]:
        return (option for option in self.options if option == self.number)


@primitive
def is_known(_: Any, value: Any) -> bool:
    """Whether the value is known while compiling."""
    return not isinstance(value, Number)


@primitive
def call(function: Any, address: int) -> None:
    """Run the entry point of another module, on the same memory."""
    target = function.code.compute(f"inttoptr i64 {name_of(address)} to ptr")
    function.code.do(f"call void {target}(ptr %memory)")


@primitive
def take_next(function: Any, counter: Pointer) -> Any:
    """Add one to a 64-bit counter that threads share, and return what it held."""
    place = function.address(counter, 0)
    return Number(function.code, function.code.compute(f"atomicrmw add ptr {place}, i64 1 seq_cst"))


@primitive
def lowest_bit(function: Any, number: int) -> Any:
    """The place of the lowest bit that is set, in a number that is not 0."""
    function.module.declarations.add("declare i64 @llvm.cttz.i64(i64, i1)")
    name = function.code.compute(f"call i64 @llvm.cttz.i64(i64 {name_of(number)}, i1 true)")
    return Number(function.code, name, 0, 63)


@primitive
def load(function: Any, source: Array, index: int, lanes: int) -> Lanes:
    shape = Vector(function.code, "", lanes, 8 * source.item.itemsize)
    return shape.made(f"load {shape.type}, ptr {function.address(source, index)}, align 1")


@primitive
def store(function: Any, target: Array, index: int, vector: Lanes) -> None:
    place = function.address(target, index)
    function.code.do(f"store {vector.type} {vector.name}, ptr {place}, align 1")


def copy(target: Array, to: int, source: Array, start: int, count: int) -> None:
    """Copy bytes, a whole number of cache lines."""
    for offset in range(0, count, CACHE_LINE):
        store(target, to + offset, load(source, start + offset, CACHE_LINE))


@primitive
def spread(function: Any, number: Any, lanes: int, bits: int = 8) -> Lanes:
    """The number in every lane."""
    shape = Vector(function.code, "", lanes, bits)
    return Vector(function.code, shape.like(number), lanes, bits)


@primitive
def where(_: Any, mask: Lanes, one: Any, other: Any) -> Lanes:
    return choose(mask, one, other)


@primitive
def bits_of(function: Any, mask: Lanes) -> Any:
    """A mask as a number, with lane 0 in bit 0."""
    code, lanes = function.code, mask.lanes
    packed = code.compute(f"bitcast {mask.type} {mask.name} to i{lanes}")
    return Number(code, packed if lanes == 64 else code.compute(f"zext i{lanes} {packed} to i64"))


@primitive
def convert(_: Any, vector: Lanes, bits: int) -> Lanes:
    """The same lanes, wider or narrower."""
    change = "zext" if bits > vector.bits else "trunc"
    return vector.made(
        f"{change} {vector.type} {vector.name} to <{vector.lanes} x i{bits}>", 0, bits
    )


@primitive
def regroup(_: Any, vector: Lanes, bits: int) -> Lanes:
    """The same bytes, as lanes of another width."""
    lanes = vector.lanes * vector.bits // bits
    return vector.made(f"bitcast {vector.type} {vector.name} to <{lanes} x i{bits}>", lanes, bits)


@primitive
def shuffle(_: Any, vector: Lanes, order: Sequence[int]) -> Lanes:
    """The lanes that `order` lists, which is known while compiling."""
    picks = f"<{len(order)} x i32> {constants(order, 32)}"
    operands = f"{vector.type} {vector.name}, {vector.type} poison, {picks}"
    return vector.made(f"shufflevector {operands}", len(order))
