import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from playfield.core.seeding import PerRowRng, derive


def test_streams_are_splitmix64():
    assert PerRowRng(np.zeros(1, np.uint64)).bits(2).tolist() == [
        [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]
    ]


@given(st.integers(0, 2**63 - 1))
def test_a_rows_numbers_do_not_depend_on_the_other_rows(seed):
    few, many = PerRowRng(derive(seed, "x", 2)), PerRowRng(derive(seed, "x", 9))
    many.uniform(3, np.arange(9) >= 2)
    assert np.array_equal(few.uniform(4), many.uniform(4)[:2])


def test_numbers_are_uniform_and_unrelated_between_rows():
    drawn = PerRowRng(derive(0, "x", 2)).uniform(20_000)
    assert np.allclose(np.quantile(drawn, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.01)
    assert abs(np.corrcoef(drawn)[0, 1]) < 0.03
