"""The n-tuple layer, against sums worked one pattern at a time."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from playfield.core.errors import BadInputError
from playfield.nets.cpu.actor import _compiled
from playfield.nets.tuples import TupleTable, tuples_on


def test_connect_four_has_its_69_lines_and_30_squares():
    found = tuples_on(6, 7).tolist()
    assert len(found) == len({frozenset(cells) for cells in found}) == 69 + 30
    assert [3, 9, 15, 21] in found
    assert [5, 6, 7, 8] not in found


def test_a_picture_is_refused():
    with pytest.raises(BadInputError, match="network small for pictures"):
        TupleTable((4, 42, 42), 128)


def test_each_pattern_at_each_place_has_a_row_of_its_own():
    layer, patterns = TupleTable((2, 1, 5), 1), np.indices((3,) * 5).reshape(5, -1).T
    planes = torch.from_numpy(np.stack([patterns == 1, patterns == 2], axis=1)[:, :, None]).float()
    layer.table.data.fill_(1)
    (uses,) = torch.autograd.grad(layer(planes)[:, 0].sum(), layer.table)
    assert uses.shape == (2 * 81, 1)
    assert uses.unique().numel() == 1


@given(st.integers(1, 12), st.integers(1, 9), st.integers(1, 9), st.integers(0, 99))
def test_the_compiled_passes_are_torchs(planes, height, width, seed):
    torch.manual_seed(seed)
    shape = planes, height, width
    layer, boards = TupleTable(shape, 5), torch.randint(-1, 2, (7, *shape)).float()
    with torch.no_grad():
        plain = layer(boards)
    torch.testing.assert_close(learning := layer(boards), plain)
    assert _compiled(layer, shape)(boards) == pytest.approx(plain.numpy(), abs=1e-5)

    # Half of the squares' sum has the features themselves as its slope, so by Euler's theorem:
    (gradient,) = torch.autograd.grad(learning[:, :5].square().sum() / 2, layer.table)
    along = (gradient * layer.table.detach()).sum()
    assert float(along) == pytest.approx(float(plain[:, :5].square().sum()), abs=1e-4)
