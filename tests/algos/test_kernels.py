import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from playfield.algos.ppo import kernels


@settings(max_examples=15, deadline=None)
@given(rows=st.integers(1, 1500), inputs=st.integers(1, 11), units=st.integers(1, 11))
@example(rows=kernels._STRIP + 1, inputs=9, units=6)
def test_a_dense_layer_of_any_size_is_a_matrix_product_both_ways(rows, inputs, units):
    rng = np.random.default_rng(0)
    weight, bias, x, above = (
        rng.integers(-9, 9, shape).astype(np.float32)
        for shape in ((units, inputs), units, (inputs, rows), (units, rows))
    )
    sums = weight @ x + bias[:, None]
    np.testing.assert_array_equal(kernels.forward(weight, bias, x, False), sums)
    np.testing.assert_array_equal(kernels.forward(weight, bias, x, True), sums.clip(min=0))
    np.testing.assert_array_equal(kernels.backward(weight, x, above), weight.T @ above * (x > 0))
