import pytest
from hypothesis import given
from hypothesis import strategies as st

from playfield.algos.ppo.settings import PPOSettings
from playfield.core.errors import BadInputError
from playfield.core.settings import as_values, parse
from playfield.games.settings import GROUPS
from playfield.runs.config.settings import RunSettings

KINDS = [PPOSettings, RunSettings, *GROUPS.values()]


@pytest.mark.parametrize("text", ["500000", "500_000", "5e5", "500k", "500K", "0.5m", 5e5])
def test_counts_are_read_as_people_write_them(text):
    assert parse(RunSettings, {"steps": text}, "").steps == 500_000


@pytest.mark.parametrize("text", ["0", "-5", "1.5", "many", "1e999", "nan", "", True])
def test_a_bad_count_is_refused_with_its_range(text):
    with pytest.raises(BadInputError, match=r"--steps cannot be .* from 1 to"):
        parse(RunSettings, {"steps": text}, "")


def test_case_hyphens_and_lists_are_forgiven():
    given = {"Layer-Norm": "True", "hidden": "8, 4", "MEMORY": "LSTM"}
    assert parse(PPOSettings, given, "") == PPOSettings(
        layer_norm=True, hidden=(8, 4), memory="lstm"
    )


@pytest.mark.parametrize("kind", KINDS)
def test_values_round_trip(kind):
    assert parse(kind, as_values(kind()), "") == kind()


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize("kind", KINDS)
@given(value=junk)
def test_any_value_parses_or_is_refused_clearly(kind, value):
    for key in kind.__dataclass_fields__:
        try:
            settings = parse(kind, {key: value}, "")
        except BadInputError:
            continue
        assert isinstance(settings, kind)
