from functools import partial

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from playfield.core.errors import BadInputError
from playfield.games.settings import ViewSettings
from playfield.games.transforms.encoders import encoder_for
from playfield.games.transforms.view import PREVIOUS
from tests import probes
from tests.helpers import for_training, obs, rewards, step

PICTURE = np.random.default_rng(0).integers(256, size=(16, 20, 3), dtype=np.uint8)


def seen(image, high=255, **settings):
    encoder = encoder_for(spaces.Box(0, high, image.shape, image.dtype), ViewSettings(**settings))
    result = encoder(image[None])[0]
    assert encoder.space(1).contains(result)
    return result


@given(st.integers(1, 40), st.integers(1, 40))
def test_resizing_is_the_mean_over_each_area(height, width):
    spread = PICTURE.repeat(height, axis=0).repeat(width, axis=1)
    expected = spread.reshape(height, 16, width, 20, 3).mean(axis=(1, 3)).transpose(2, 0, 1)
    assert np.abs(seen(PICTURE, height=height, width=width) - expected).max() <= 0.5


def test_grey_weighs_red_green_and_blue_in_that_order_and_only_once():
    stripes = np.resize(np.eye(3, dtype=np.uint8) * 255, (12, 12, 3))
    grey = seen(stripes, grey=True)
    assert grey[0, 0, :3].tolist() == [76, 150, 29]
    assert np.array_equal(seen(grey[0], grey=True), grey)


def test_every_usual_layout_is_transposed_to_channels_first():
    planes = PICTURE.transpose(2, 0, 1)
    for image, high in [
        (PICTURE, 255),
        (planes, 255),
        (PICTURE / 255, 1),
        (PICTURE.astype(np.int64), 255),
    ]:
        assert np.array_equal(seen(image, high, read=("picture",)), planes)
    assert np.array_equal(
        seen(np.stack([PICTURE, 0 * PICTURE])), np.concatenate([planes, 0 * planes])
    )
    assert np.array_equal(seen(planes[0]), planes[:1])


def test_an_ambiguous_layout_can_be_declared():
    cube = np.zeros((14, 16, 18), np.uint8)
    assert (seen(cube, layout="hwc").shape, seen(cube, layout="chw").shape) == (
        (18, 14, 16),
        cube.shape,
    )


def test_a_crop_keeps_both_of_its_rows_after_resizing():
    assert np.array_equal(seen(PICTURE, height=32, crop=(4, 9)), seen(PICTURE, height=32)[:, 4:10])
    with pytest.raises(BadInputError, match="last is 15"):
        seen(PICTURE, crop=(0, 16))


def test_fit_keeps_the_shape_never_enlarges_and_leaves_enough_for_convolutions():
    assert (seen(PICTURE, fit=10).shape, seen(PICTURE, fit=99).shape) == ((3, 12, 15), (3, 16, 20))


def test_flattening_scales_once():
    assert np.allclose(seen(PICTURE, flatten=True) * 255, PICTURE.transpose(2, 0, 1).ravel())


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"stack": 3}, [[5, 5, 5], [5, 5, 6], [5, 6, 7], [5, 5, 5]]),
        ({"history": 3}, [[5, 0, 0], [6, 5, 0], [7, 6, 5], [5, 0, 0]]),
    ],
)
def test_stacks_and_histories_keep_their_order_and_leak_nothing(settings, expected):
    game = for_training(partial(probes.Counter, offset=5), **settings)
    steps = [game.start(), step(game), step(game), step(game)]
    assert [obs(now).tolist() for now in steps] == expected
    assert sorted(steps[-1].final_obs["obs"].ravel()) == [6, 7, 8]


def test_pictures_stay_uint8_until_the_network():
    game = for_training(probes.Flicker, stack=4, pixels="unit")
    assert (obs(game.start()).dtype, game.spec.parts["obs"].shape) == (np.uint8, (12, 16, 20))


def test_the_previous_action_and_raw_reward_are_zero_at_a_reset():
    game = for_training(
        partial(probes.Counter, rewards=(7, 8, 9)), previous=True, reward_clip="sign"
    )
    steps = [game.start(), step(game, 1), step(game, 0), step(game, 1)]
    assert [now.obs[PREVIOUS][0, 0].tolist() for now in steps] == [
        [0, 0, 0],
        [0, 1, 7],
        [1, 0, 8],
        [0, 0, 0],
    ]


def test_buttons_are_found_by_name_in_the_games_own_order():
    class Mirrored(probes.Pad):
        buttons = probes.Pad.buttons[::-1]

    game = for_training(partial(probes.Pad, 99), buttons="sonic")
    game.start()
    assert rewards(game, range(7)) == [64, 128, 96, 160, 32, 33, 1]
    game = for_training(Mirrored, buttons="noop,right+b")
    game.start()
    assert rewards(game, range(2)) == [0, 2**4 + 2**11]
    with pytest.raises(BadInputError, match=r"no button RIHGT\. Did you mean RIGHT"):
        for_training(probes.Pad, buttons="RIHGT")
