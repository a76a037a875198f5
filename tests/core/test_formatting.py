import pytest
from hypothesis import given
from hypothesis import strategies as st

from playfield.core.formatting import format_score


@pytest.mark.parametrize(
    ("score", "text"),
    [
        (1e-5, "1.00e-05"),
        (-0.01234, "-0.0123"),
        (-0.0, "0.00"),
        (15.74, "15.7"),
        (12345.6, "12,346"),
    ],
)
def test_a_score_is_printed_plainly(score, text):
    assert format_score(score) == text


@given(st.floats(-1e300, 1e300, allow_subnormal=False))
def test_a_score_keeps_three_significant_figures(score):
    assert float(format_score(score).replace(",", "")) == pytest.approx(score, rel=0.0051, abs=0)
