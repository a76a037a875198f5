import numpy as np
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

from playfield.nets.cpu.mlp import ROWS, Dense, padded


@settings(max_examples=8, deadline=None, derandomize=True)
@given(rows=st.integers(1, 150), inputs=st.integers(1, 40), units=st.integers(1, 40))
@example(rows=ROWS + 1, inputs=9, units=6)
def test_a_dense_layer_of_any_size_is_a_matrix_product_both_ways(rows, inputs, units):
    rng = np.random.default_rng(0)
    weight, bias, x, above = (
        rng.integers(-9, 9, shape).astype(np.float32)
        for shape in ((units, inputs), units, (rows, inputs), (rows, units))
    )
    layer, sums = Dense(torch.from_numpy(weight), torch.from_numpy(bias)), x @ weight.T + bias
    np.testing.assert_array_equal(layer.forward(padded([x]))[:rows, :units], sums.clip(min=0))
    by_input, (by_weight, by_bias) = layer.backward(padded([above.copy()]), to_input=True)
    slope = above * (sums > 0)
    np.testing.assert_array_equal(by_input[:rows, :inputs], slope @ weight)
    np.testing.assert_array_equal(by_weight[:units, :inputs], slope.T @ x)
    np.testing.assert_array_equal(by_bias[:units], slope.sum(axis=0))
