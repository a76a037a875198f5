"""LLVM modules and their functions, and how those reach the fields of a layout."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from playfield.atari2600.compiler.language import Field, Layout, Pointer
from playfield.atari2600.compiler.syntax import inline
from playfield.atari2600.compiler.values import Code, Number, is_dynamic, name_of, resize

# No call may be made up for a loop, since the C library's symbols may not resolve.
_ATTRIBUTES = 'nounwind "no-builtins" "no-stack-arg-probe"'
# A routine saves the registers that it uses, so that translated code keeps the 6502's in its own.
_ROUTINE = "preserve_mostcc"


class Module:
    def __init__(self, layout: Layout, known: dict[Field, Any] | None = None) -> None:
        """`known` gives the values that some fields will hold whenever this code runs."""
        self.layout, self.known = layout, known or {}
        self.functions: list[Function] = []
        self.declarations = {'!0 = !{!"branch_weights", i32 1, i32 1000}'}
        self._routines: dict[tuple[Any, ...], Function] = {}

    def export(self, source: Callable[..., Any], *arguments: Any) -> "Module":
        """Add an entry point for C, `void NAME(memory)`, under the function's own name."""
        function = Function(self, source.__name__, "void")
        inline(function, source, arguments)
        function.code.end("ret void")
        return self

    def routine(self, source: Callable[..., Any], arguments: Sequence[Any]) -> "Function":
        fixed = [None if _is_number(argument) else argument for argument in arguments]
        if (key := (source, *fixed)) not in self._routines:
            name = f"{source.__name__}.{len(self._routines)}"
            returns = source.__annotations__["return"] is not None
            kind = f"internal {_ROUTINE} {'i64' if returns else 'void'}"
            function = self._routines[key] = Function(self, name, kind, fixed.count(None))
            given = iter(function.arguments)
            result = inline(function, source, [next(given) if a is None else a for a in fixed])
            function.code.end(f"ret i64 {name_of(result)}" if returns else "ret void")
        return self._routines[key]

    def text(self) -> str:
        return "\n".join([*sorted(self.declarations), *(f.text() for f in self.functions)])


def _is_number(value: Any) -> bool:
    return isinstance(value, Number | int)


class Function:
    def __init__(self, module: Module, name: str, kind: str, arguments: int = 0) -> None:
        """`kind` is the linkage, calling convention and result, in LLVM's words."""
        self.module, self.name, self.kind, self.code = module, name, kind, Code()
        self.arguments = [Number(self.code, f"%argument{i}") for i in range(arguments)]
        self.known = dict(module.known)
        self.stored: set[Field] = set()
        """The fields that the code so far may change."""
        self._locals: dict[Field, str] = {}
        module.functions.append(self)

    def text(self) -> str:
        arguments = "".join(f", i64 {argument.name}" for argument in self.arguments)
        head = f'define {self.kind} @"{self.name}"(ptr %memory{arguments}) noinline {_ATTRIBUTES}'
        return f"{head} {{\n{self.code.text()}\n}}"

    def call(self, callee: "Function", arguments: Sequence[Any]) -> Any:
        self.stored |= callee.stored
        self.known = {f: value for f, value in self.known.items() if f not in callee.stored}
        return self._call("call", callee, arguments)

    def jump(self, callee: "Function", arguments: Sequence[Any]) -> None:
        """End by going on in a function of the same kind, which takes this one's stack frame."""
        self._call("musttail call", callee, arguments)
        self.code.end("ret void")

    def _call(self, how: str, callee: "Function", arguments: Sequence[Any]) -> Any:
        numbers = "".join(f", i64 {name_of(value)}" for value in arguments if _is_number(value))
        kind = callee.kind.removeprefix("internal ")
        text = f'{how} {kind} @"{callee.name}"(ptr %memory{numbers})'
        if kind.endswith("void"):
            return self.code.do(text)
        return Number(self.code, self.code.compute(text))

    def keep_in_register(self, field: Field, value: Any) -> None:
        """From here on this function has the field to itself, and leaves its memory alone."""
        self._locals[field] = self.code.compute("alloca i64")
        self.store(field, value)

    def write_back(self) -> None:
        """Put the fields that are kept in registers into memory."""
        values, self._locals = {field: self.load(field) for field in self._locals}, {}
        for field, value in values.items():
            self.store(field, value)

    @contextmanager
    def rarely(self, condition: Number) -> Iterator[None]:
        """Code that runs only on the condition, and ends with a jump."""
        yes, no = self.code.name(), self.code.name()
        self.code.end(f"br i1 {condition.truth()}, label %{yes}, label %{no}, !prof !0")
        self.code.enter(yes)
        yield
        self.code.enter(no)

    def address(self, field: Field, index: Any = 0) -> str:
        offset = self.module.layout.offsets[field]
        place = self.code.compute(f"getelementptr i8, ptr %memory, i64 {offset}")
        if isinstance(field, Pointer):
            place = self.code.compute(f"load ptr, ptr {place}")
        if is_dynamic(index) or index:
            item = f"i{8 * field.item.itemsize}"
            place = self.code.compute(f"getelementptr {item}, ptr {place}, i64 {name_of(index)}")
        return place

    def load(self, field: Field, index: Any = 0) -> Any:
        known, dtype = self.known.get(field, field.values), field.item
        if known is not None and not is_dynamic(index):
            return int(known[index]) if field.shape else known
        if field in self._locals:
            name = self.code.compute(f"load i64, ptr {self._locals[field]}")
        else:
            bits = 8 * dtype.itemsize
            name = self.code.compute(f"load i{bits}, ptr {self.address(field, index)}, align 1")
            name = resize(self.code, name, bits, 64, signed=dtype.kind == "i")
        if field.most is not None:
            return Number(self.code, name, 0, field.most)
        limits = np.iinfo(dtype)
        return Number(self.code, name, limits.min, limits.max)

    def store(self, field: Field, value: Any, index: Any = 0) -> None:
        self.stored.add(field)
        self.known.pop(field, None)
        if field in self._locals:
            return self.code.do(f"store i64 {name_of(value)}, ptr {self._locals[field]}")
        bits = 8 * field.item.itemsize
        narrow = resize(self.code, name_of(value), 64, bits)
        self.code.do(f"store i{bits} {narrow}, ptr {self.address(field, index)}, align 1")
