"""Machine code for sums of products over arrays whose shapes and strides are known in advance.

Numba keeps no block of sums in vector registers, which is where a convolution's speed comes from,
so these loops are given to its compiler, LLVM, directly. That takes milliseconds.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, codegen
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

LANES = 16

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(64)
_VECTOR = ir.VectorType(_FLOAT, LANES)
_SIGNATURE = ir.FunctionType(ir.VoidType(), [_FLOAT.as_pointer()] * 3)


class Axis(NamedTuple):
    """A loop, and how many floats each turn moves along each array. With `out` 0 it is summed."""

    turns: int
    out: int = 0
    left: int = 0
    right: int = 0


Places = Sequence[ir.Value]
"""A pointer into each of out, left and right."""


def _module(axes: tuple[Axis, ...], rows: Axis, columns: int, features: str) -> ir.Module:
    # Of 32 registers with 16 floats each, or else at least 16 with 8.
    registers, most_across = (24, 2) if "+avx512f" in features else (6, 1)
    across = most_across if columns // LANES % most_across == 0 else 1
    blocks = -(-rows.turns * across // registers)
    down = -(-rows.turns // blocks)
    whole, rest = divmod(rows.turns, down)

    module = ir.Module()
    function = ir.Function(module, _SIGNATURE, "add_products")
    code, wide = ir.IRBuilder(function.append_basic_block()), across * LANES
    summed = [axis for axis in axes if not axis.out]

    def strip(places: Places) -> None:
        block = functools.partial(_block, code, summed, across)
        stride = Axis(whole, *(down * step for step in rows[1:]))
        _loops(code, [stride], places, functools.partial(block, rows._replace(turns=down)))
        if rest:
            block(rows._replace(turns=rest), _moved(code, places, stride, _INDEX(whole)))

    kept = [Axis(columns // wide, out=wide, right=wide), *(axis for axis in axes if axis.out)]
    _loops(code, kept, function.args, strip)
    code.ret_void()
    return module


@functools.cache
def _compile(axes: tuple[Axis, ...], rows: Axis, columns: int) -> Any:
    module = _module(axes, rows, columns, features := codegen.get_host_cpu_features())
    target = binding.Target.from_triple(binding.get_process_triple())
    machine = target.create_target_machine(binding.get_host_cpu_name(), features, opt=3, jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine)
    engine.finalize_object()
    return engine


def compile_products(axes: tuple[Axis, ...], rows: Axis, columns: int) -> int:
    """The address, for `add_products`, of: out[row, column] += left[row] * right[column], at every
    turn of all the `axes`. Columns are adjacent in memory, and a multiple of LANES."""
    # Acting and learning can get here together. The cache would keep only one of their engines,
    # and the other's code would be freed while in use.
    with global_compiler_lock:
        address: int = _compile(axes, rows, columns).get_function_address("add_products")
    return address


def _moved(code: ir.IRBuilder, places: Places, axis: Axis, turn: ir.Value) -> Places:
    steps = zip(places, axis[1:], strict=True)
    return [code.gep(place, [code.mul(turn, _INDEX(step))]) for place, step in steps]


def _loops(
    code: ir.IRBuilder, axes: Sequence[Axis], places: Places, body: Callable[[Places], None]
) -> None:
    if not axes:
        return body(places)
    with cgutils.for_range(code, _INDEX(axes[0].turns)) as loop:
        return _loops(code, axes[1:], _moved(code, places, axes[0], loop.index), body)


def _block(
    code: ir.IRBuilder, summed: Sequence[Axis], across: int, rows: Axis, places: Places
) -> None:
    """A few rows of `across` vectors, which stay in registers until their sums are complete."""
    cells = [(row, vector) for row in range(rows.turns) for vector in range(across)]
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    multiply_add = cgutils.get_or_insert_function(code.module, kind, f"llvm.fmuladd.v{LANES}f32")

    def vector_at(place: ir.Value, offset: int) -> ir.Value:
        return code.bitcast(code.gep(place, [_INDEX(offset)]), _VECTOR.as_pointer())

    def repeated(number: ir.Value) -> ir.Value:
        first = code.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
        return code.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    def add_up(axes: Sequence[Axis], places: Places, sums: list[ir.Value]) -> list[ir.Value]:
        if not axes:
            _, left, right = places
            rights = [code.load(vector_at(right, LANES * v), align=4) for v in range(across)]
            lefts = (code.gep(left, [_INDEX(row * rows.left)]) for row in range(rows.turns))
            pairs = [(repeated(code.load(at)), vector) for at in lefts for vector in rights]
            return [code.call(multiply_add, [*p, s]) for p, s in zip(pairs, sums, strict=True)]
        entry, loop, after = code.block, code.append_basic_block(), code.append_basic_block()
        code.branch(loop)
        code.position_at_end(loop)
        starts = [_INDEX(0), *sums]
        turn, *running = carried = [code.phi(value.type) for value in starts]
        sums = add_up(axes[1:], _moved(code, places, axes[0], turn), running)
        following = code.add(turn, _INDEX(1))
        for value, start, again in zip(carried, starts, [following, *sums], strict=True):
            value.add_incoming(start, entry)
            value.add_incoming(again, code.block)
        code.cbranch(code.icmp_signed("<", following, _INDEX(axes[0].turns)), loop, after)
        code.position_at_end(after)
        return sums

    totals = add_up(summed, places, [_VECTOR(None)] * len(cells))
    for (row, vector), total in zip(cells, totals, strict=True):
        place = vector_at(places[0], row * rows.out + vector * LANES)
        code.store(code.fadd(code.load(place, align=4), total), place, align=4)


@intrinsic
def add_products(_: Any, address: Any, out: Any, left: Any, right: Any) -> Any:
    """From numba, run compiled products on contiguous float32 arrays. Nothing checks the sizes."""

    def call(context: Any, code: ir.IRBuilder, signature: Any, values: Any) -> None:
        arrays = zip(signature.args[1:], values[1:], strict=True)
        starts = [context.make_array(kind)(context, code, array).data for kind, array in arrays]
        code.call(code.inttoptr(values[0], _SIGNATURE.as_pointer()), starts)

    return types.void(address, out, left, right), call
