"""Walks a function's syntax tree, working out what is constant and emitting code for the rest."""

import ast
import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

from playfield.atari2600.compiler.language import Array, Field, cases
from playfield.atari2600.compiler.values import (
    Number,
    Vector,
    apply,
    bounds,
    choose,
    from_flag,
    is_dynamic,
    name_of,
    truth,
)

if TYPE_CHECKING:
    from playfield.atari2600.compiler.functions import Function

Names = dict[str, Any]
Edge = tuple[str, Names]
"""A block that has no jump at its end yet, and the local names there."""

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, among: item in among,
}
_BUILT_IN: dict[Any, Callable[..., Any]] = {
    min: lambda one, other: choose(apply(operator.lt, one, other), one, other),
    max: lambda one, other: choose(apply(operator.gt, one, other), one, other),
    int: lambda value: value,
    bool: lambda value: apply(operator.ne, value, 0),
}


@functools.cache
def _definitions(path: str) -> dict[int, ast.FunctionDef]:
    nodes = ast.walk(ast.parse(Path(path).read_bytes()))
    found = (node for node in nodes if isinstance(node, ast.FunctionDef))
    return {min([node.lineno, *(d.lineno for d in node.decorator_list)]): node for node in found}


def _body(code: CodeType) -> list[ast.stmt]:
    return _definitions(code.co_filename)[code.co_firstlineno].body


def inline(function: "Function", source: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """Emit the body of `source` where `function` stands, and give its result."""
    code, defaults = source.__code__, source.__defaults__ or ()
    values = [*arguments, *defaults[len(defaults) + len(arguments) - code.co_argcount :]]
    names = dict(zip(code.co_varnames[: code.co_argcount], values, strict=True))
    return _Walker(function, source.__globals__, names).run(_body(code))


def evaluate(function: "Function", expression: str, names: Mapping[str, Any]) -> Any:
    """Emit one expression, in which only `names` mean anything."""
    return _Walker(function, names, {}).value(ast.parse(expression, mode="eval").body)


class _Walker:
    def __init__(self, function: "Function", outer: Mapping[str, Any], names: Names) -> None:
        self.function, self.code, self.outer, self.names = function, function.code, outer, names
        self.returns: list[Edge] = []
        self.breaks: list[Edge] = []

    def run(self, body: list[ast.stmt]) -> Any:
        self.statements(body)
        self.returns += self.leave({"": None})
        self.join(self.returns)
        return self.names.get("", 0)

    # Control flow

    def leave(self, names: Names | None = None) -> list[Edge]:
        block, self.code.block = self.code.block, None
        return [(block, names or self.names)] if block else []

    def join(self, edges: list[Edge]) -> None:
        """Go on from where the edges meet. A name that differs among them becomes a phi."""
        if len(edges) < 2:
            self.code.block, self.names = edges[0] if edges else (None, {})
            return
        label = self.code.name()
        self.code.enter(label)
        self.names = {}
        for block, _ in edges:
            self.code.blocks[block].append(f"br label %{label}")
        for name in edges[0][1]:
            values = [names.get(name) for _, names in edges]
            if all(value is values[0] for value in values):
                self.names[name] = values[0]
            elif all(isinstance(value, int | Number | Vector) for value in values):
                self.names[name] = self.phi(values, [block for block, _ in edges])

    def phi(self, values: list[Any], blocks: list[str]) -> Any:
        ways = ", ".join(f"[{name_of(v)}, %{b}]" for v, b in zip(values, blocks, strict=True))
        if isinstance(values[0], Vector):
            return values[0].made(f"phi {values[0].type} {ways}")
        ends = [end for value in values for end in bounds(value)]
        return Number(self.code, self.code.compute(f"phi i64 {ways}"), min(ends), max(ends))

    def fork(self, condition: Any) -> list[Edge]:
        """Go on where the condition holds, and give the edge on which it does not."""
        flag = truth(condition)
        if isinstance(flag, bool) or not self.code.block:
            return [] if flag else self.leave()
        yes, no = self.code.name(), self.code.name()
        self.code.end(f"br i1 {flag}, label %{yes}, label %{no}")
        self.code.enter(no)
        self.code.enter(yes)
        return [(no, dict(self.names))]

    def loop(self, node: ast.For | ast.While, turn: Callable[[], list[Edge]], *own: str) -> None:
        """`turn` emits the test and the body, and gives the edge that leaves the loop."""
        assigned = (n.id for n in ast.walk(node) if isinstance(n, ast.Name) and _is_store(n))
        carried = [name for name in dict.fromkeys([*own, *assigned]) if name in self.names]
        before, head, starts = self.code.block, self.code.name(), dict(self.names)
        self.code.end(f"br label %{head}")
        self.code.enter(head)
        for name in carried:
            start = starts[name]
            self.names[name] = phi = self.phi([start], [str(before)])
            if isinstance(phi, Number):
                self.names[name] = Number(self.code, phi.name)
        outer, self.breaks = self.breaks, []
        exits = turn()
        if self.code.block:
            for line, name in enumerate(carried):
                self.code.blocks[head][line] += (
                    f", [{name_of(self.names[name])}, %{self.code.block}]"
                )
            self.code.end(f"br label %{head}")
        self.join(exits + self.breaks)
        self.breaks = outer

    # Statements

    def statements(self, body: list[ast.stmt]) -> None:
        for node in body:
            if not self.code.block:
                return
            try:
                getattr(self, f"on_{type(node).__name__.lower()}")(node)
            except Exception as error:
                error.add_note(f"compiling {self.outer.get('__name__')}, line {node.lineno}")
                raise

    def on_expr(self, node: ast.Expr) -> None:
        self.value(node.value)

    def on_assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self.assign(target, value)

    def on_augassign(self, node: ast.AugAssign) -> None:
        change = self.value(node.value)
        self.assign(node.target, apply(_OPERATORS[type(node.op)], self.value(node.target), change))

    def assign(self, target: Any, value: Any) -> None:
        if isinstance(target, ast.Name):
            self.names[target.id] = value
        elif isinstance(target, ast.Tuple):
            for part, item in zip(target.elts, value, strict=True):
                self.assign(part, item)
        elif isinstance(target, ast.Attribute):
            self.function.store(getattr(self.value(target.value), target.attr), value)
        else:
            self.function.store(self.value(target.value), value, self.value(target.slice))

    def on_return(self, node: ast.Return) -> None:
        self.returns += self.leave({"": node.value and self.value(node.value)})

    def on_break(self, _: ast.Break) -> None:
        self.breaks += self.leave()

    def on_if(self, node: ast.If) -> None:
        otherwise = self.fork(self.value(node.test))
        self.statements(node.body)
        ends = self.leave()
        self.join(otherwise)
        self.statements(node.orelse)
        self.join(ends + self.leave())

    def on_while(self, node: ast.While) -> None:
        def turn() -> list[Edge]:
            done = self.fork(self.value(node.test))
            self.statements(node.body)
            return done

        self.loop(node, turn)

    def on_for(self, node: ast.For) -> None:
        if isinstance(node.iter, ast.Call) and self.value(node.iter.func) is range:
            return self.count(node, *map(self.value, node.iter.args))
        items = self.value(node.iter)
        if isinstance(items, cases) and is_dynamic(items.number):
            return self.switch(node, items)
        for item in items:
            self.assign(node.target, item)
            self.statements(node.body)

    def count(self, node: ast.For, *limits: Any) -> None:
        start, stop, step = (0, *limits, 1) if len(limits) == 1 else (*limits, 1)[:3]
        counter = self.code.name()
        self.names[counter] = start

        def turn() -> list[Edge]:
            done = self.fork(apply(operator.lt, self.names[counter], stop))
            self.assign(node.target, self.names[counter])
            self.statements(node.body)
            if self.code.block:
                self.names[counter] = apply(operator.add, self.names[counter], step)
            return done

        self.loop(node, turn, counter)

    def switch(self, node: ast.For, items: cases[int]) -> None:
        labels, default = {option: self.code.name() for option in items.options}, self.code.name()
        ways = " ".join(f"i64 {int(option)}, label %{label}" for option, label in labels.items())
        self.code.end(f"switch i64 {name_of(items.number)}, label %{default} [{ways}]")
        self.code.enter(default)
        names, ends = self.names, self.leave()
        for option, label in labels.items():
            self.code.enter(label)
            self.names = dict(names)
            self.assign(node.target, option)
            self.statements(node.body)
            ends += self.leave()
        self.join(ends)

    # Expressions

    def value(self, node: Any) -> Any:
        return getattr(self, f"of_{type(node).__name__.lower()}")(node)

    def loaded(self, found: Any) -> Any:
        is_number = isinstance(found, Field) and not isinstance(found, Array)
        return self.function.load(found) if is_number else found

    def of_constant(self, node: ast.Constant) -> Any:
        return node.value

    def values(self, nodes: list[ast.expr]) -> list[Any]:
        found: list[Any] = []
        for node in nodes:
            found += self.value(node.value) if isinstance(node, ast.Starred) else [self.value(node)]
        return found

    def of_tuple(self, node: ast.Tuple) -> Any:
        return tuple(self.values(node.elts))

    def of_list(self, node: ast.List) -> Any:
        return self.values(node.elts)

    def of_listcomp(self, node: ast.ListComp) -> Any:
        (loop,), found, outside = node.generators, [], dict(self.names)
        for item in self.value(loop.iter):
            self.assign(loop.target, item)
            found.append(self.value(node.elt))
        self.names = outside
        return found

    def of_name(self, node: ast.Name) -> Any:
        for scope in (self.names, self.outer, self.outer.get("__builtins__", {})):
            if node.id in scope:
                return self.loaded(scope[node.id])
        raise NameError(node.id)

    def of_attribute(self, node: ast.Attribute) -> Any:
        return self.loaded(getattr(self.value(node.value), node.attr))

    def of_subscript(self, node: ast.Subscript) -> Any:
        whole, index = self.value(node.value), self.value(node.slice)
        return self.function.load(whole, index) if isinstance(whole, Array) else whole[index]

    def of_binop(self, node: ast.BinOp) -> Any:
        return apply(_OPERATORS[type(node.op)], self.value(node.left), self.value(node.right))

    def of_unaryop(self, node: ast.UnaryOp) -> Any:
        value = self.value(node.operand)
        if isinstance(node.op, ast.Not):
            return apply(operator.eq, value, 0) if is_dynamic(value) else not value
        if isinstance(node.op, ast.USub):
            return apply(operator.sub, 0, value)
        return apply(operator.xor, value, -1)

    def of_compare(self, node: ast.Compare) -> Any:
        sides = [self.value(side) for side in (node.left, *node.comparators)]
        tests = [apply(_OPERATORS[type(op)], *sides[i : i + 2]) for i, op in enumerate(node.ops)]
        return tests[0] if len(tests) == 1 else self.combined("and", iter(tests))

    def of_boolop(self, node: ast.BoolOp) -> Any:
        return self.combined(type(node.op).__name__.lower(), map(self.value, node.values))

    def combined(self, how: str, values: Any) -> Any:
        decisive, flags = how == "or", []
        for flag in map(truth, values):
            if flag is decisive:
                return decisive
            flags += [flag] if isinstance(flag, str) else []
        if not flags:
            return not decisive
        whole = functools.reduce(lambda a, b: self.code.compute(f"{how} i1 {a}, {b}"), flags)
        return from_flag(self.code, whole)

    def of_ifexp(self, node: ast.IfExp) -> Any:
        condition = self.value(node.test)
        if not is_dynamic(condition):
            return self.value(node.body if condition else node.orelse)
        return choose(condition, self.value(node.body), self.value(node.orelse))

    def of_call(self, node: ast.Call) -> Any:
        callee, arguments = self.value(node.func), self.values(node.args)
        if not isinstance(callee, FunctionType):
            dynamic = any(map(is_dynamic, arguments))
            return (_BUILT_IN.get(callee, callee) if dynamic else callee)(*arguments)
        if "primitive" in vars(callee):
            return callee(self.function, *arguments)
        if "routine" in vars(callee):
            return self.function.call(self.function.module.routine(callee, arguments), arguments)
        return inline(self.function, callee, arguments)


def _is_store(node: ast.Name) -> bool:
    return isinstance(node.ctx, ast.Store)
