import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playfield.atari2600.compiler.functions import Module
from playfield.atari2600.compiler.language import Block, Layout, array, cases, long, routine
from playfield.atari2600.compiler.machine import Library, compile_text
from playfield.atari2600.compiler.values import ARITHMETIC, COMPARISONS, Code, Number, apply, bounds

NUMBERS = st.integers(-300, 300) | st.sampled_from([0xFFF, 0x1000, 0xF000, 0xFFFF, 0x10000])
WITHIN = st.lists(NUMBERS, min_size=3, max_size=3).map(sorted) | NUMBERS.map(lambda n: [n] * 3)


@settings(max_examples=300)
@given(WITHIN, WITHIN)
def test_a_result_keeps_the_bounds_that_were_worked_out_for_it(left, right):
    code = Code()
    sides = [Number(code, "%n", low, high) for low, _, high in (left, right)]
    for operation in (*ARITHMETIC, *COMPARISONS):
        if operation in (operator.floordiv, operator.mod) and (left[0] < 0 or right[0] < 1):
            continue
        if operation in (operator.lshift, operator.rshift) and not 0 <= right[0] <= right[2] < 40:
            continue
        low, high = bounds(apply(operation, *sides))
        assert all(low <= operation(a, b) <= high for a in left for b in right), operation


class Cells(Block):
    given, found = long(), long()
    squares = array(np.int16, 8)


cells = Cells()


@routine
def collatz_steps(number: int) -> int:
    steps = 0
    while number > 1:
        number, steps = number // 2 if number % 2 == 0 else 3 * number + 1, steps + 1
        if steps == 100:
            break
    return steps


def puzzle(number):
    if number < 0 or not 3 != number < 1000:
        return min(number, -7) >> 1
    total = 0
    for weight in (1, 10):
        for i in range(1, number % 9, 2):
            total += weight * i
    for known in cases(number & 3, (0, 2)):
        total ^= (5, None, 1000)[known]
    return total + collatz_steps(number)


def entry_point():
    cells.squares[cells.given & 7] = cells.given * -cells.given
    cells.found = puzzle(cells.given) + cells.squares[cells.given & 7]


@pytest.fixture(scope="module")
def compiled():
    layout = Layout({"cells": cells})
    return layout, Library(compile_text(Module(layout).export(entry_point).text()))


@given(st.integers(-20, 180))
def test_compiled_code_does_what_python_does(compiled, number):
    layout, library = compiled
    memory = layout.allocate({cells.given: number})
    library.entry_point("entry_point")(memory.ctypes.data)
    assert memory.view(layout.dtype)[0]["cells"]["found"] == puzzle(number) - number**2
