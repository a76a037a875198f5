import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st

from playfield.core.actions import ActionLayout
from playfield.core.errors import BadInputError
from playfield.core.seeding import PerRowRng, derive
from playfield.core.spaces import join, learnable, leaves, space_from_tree, space_to_tree, split

sizes = st.integers(1, 4)
shapes = st.lists(sizes, min_size=1, max_size=2).map(tuple)
any_space = st.recursive(
    st.builds(spaces.Discrete, sizes, start=st.integers(-3, 3))
    | st.builds(spaces.MultiBinary, sizes)
    | st.builds(spaces.MultiDiscrete, st.lists(sizes, min_size=1, max_size=3))
    | st.builds(spaces.Box, st.sampled_from([-1, 0, -np.inf]), st.just(3), shapes)
    | st.builds(spaces.Box, st.just(-2), st.sampled_from([3, 900]), shapes, st.just(np.int16)),
    lambda inner: (
        st.builds(spaces.Tuple, st.lists(inner, min_size=1, max_size=3))
        | st.builds(spaces.OneOf, st.lists(inner, min_size=1, max_size=2))
        | st.builds(spaces.Dict, st.dictionaries(st.sampled_from("abc"), inner, min_size=1))
    ),
    max_leaves=5,
)


@given(any_space)
def test_a_member_survives_splitting_and_a_space_survives_storing(space):
    space.seed(0)
    member = space.sample()
    parts = split(space, member)
    assert len(parts) == len(leaves(space))
    assert data_equivalence(join(space, iter(parts)), member)
    assert space_from_tree(space_to_tree(space)) == space


@given(any_space)
def test_any_action_row_is_a_member_of_its_space(space):
    layout = ActionLayout(space)
    for row in layout.random(PerRowRng(derive(0, "", 4)), None, np.ones(4, bool)):
        action = layout.decode(row)
        assert space.contains(action)
        assert data_equivalence(layout.decode(layout.encode(action)), action)


@given(st.lists(st.booleans(), min_size=5, max_size=5).filter(lambda m: any(m[:2]) and any(m[2:])))
def test_random_actions_are_exactly_the_legal_ones(mask):
    layout, legal = ActionLayout(spaces.MultiDiscrete([2, 3])), np.tile(mask, (200, 1))
    rows = layout.random(PerRowRng(derive(0, "", 200)), legal, np.ones(200, bool))
    assert set((rows + layout.offsets).ravel()) == set(np.flatnonzero(mask))


def test_text_is_dropped_from_a_dict_and_refused_elsewhere():
    dropped = []
    kept = learnable(spaces.Dict(a=spaces.Discrete(2), b=spaces.Text(3)), dropped)
    assert (list(kept), dropped) == (["a"], ["'b' (Text)"])
    with pytest.raises(BadInputError, match="'1' is a Sequence"):
        learnable(spaces.Tuple([spaces.Discrete(2), spaces.Sequence(spaces.Discrete(2))]), [])


def test_the_old_gyms_spaces_are_recognised():
    discrete = type("Discrete", (), {"n": 3})()
    assert learnable(type("Tuple", (), {"spaces": [discrete]})(), None) == spaces.Tuple(
        [spaces.Discrete(3)]
    )


def test_a_huge_declared_space_is_refused_before_it_is_built():
    tree = space_to_tree(spaces.Box(0, 1, (2,))) | {"shape": [10**6, 10**6]}
    with pytest.raises(BadInputError, match="over the limit"):
        space_from_tree(tree)
