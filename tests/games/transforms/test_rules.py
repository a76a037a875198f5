from functools import partial

import numpy as np
import pytest

from tests import probes
from tests.helpers import obs, reset, rewards, ruled, step

LONG = partial(probes.Counter, 1000)


def lit_rows(now):
    return np.flatnonzero(obs(now)[:, 0, 1] == 255).tolist()


def ending(game):
    reset(game)
    last = next(now for now in iter(lambda: step(game), None) if now.finished)
    return last.finished.length.item(), last.finished.totals.item(), last.truncated.item()


def test_no_ops_count_frames_whatever_the_skip():
    game = ruled(LONG, 200, noops=5, frame_skip=4)
    first = reset(game)
    assert set(first.obs["obs"].ravel()) == {1, 2, 3, 4, 5}
    assert not first.extras["score"].any()


def test_a_game_that_ends_in_its_no_ops_starts_again():
    first = reset(ruled(probes.Counter, 50, noops=9))
    assert set(first.obs["obs"].ravel()) == {0, 1, 2}
    assert first.finished is None


def test_a_skip_sums_rewards_pools_two_frames_and_shows_no_stale_one_at_the_end():
    game = ruled(partial(probes.Flicker, 6), frame_skip=4, max_pool=True)
    reset(game)
    first, last = step(game), step(game)
    assert (first.reward.item(), first.frames.item(), lit_rows(first)) == (4, 4, [3, 4])
    assert (last.reward.item(), last.frames.item(), lit_rows(last)) == (2, 2, [6])
    assert last.terminated.item()


def test_a_sticky_skip_sticks_for_one_frame_and_forgets_at_a_reset():
    game = ruled(partial(probes.Echo, 1000), frame_skip=4, sticky=1, sticky_frames="first")
    reset(game)
    assert rewards(game, [10, 1]) == [4 * 10, 10 + 3 * 1]
    reset(game)
    assert rewards(game, [2]) == [4 * 2]


def test_sticking_follows_the_seed_at_the_stated_rate():
    game = ruled(partial(probes.Echo, 1000), 1000, frame_skip=4, sticky=0.25, sticky_frames="first")
    paid = []
    for _ in range(2):
        reset(game)
        step(game, 0)
        paid.append(step(game, 1).reward)
    assert np.array_equal(*paid)
    assert (paid[0] == 3).mean() == pytest.approx(0.25, abs=0.04)


def test_the_time_limit_counts_steps_and_the_frame_cap_frames():
    assert ending(ruled(LONG, frame_skip=4, max_steps=10)) == (10, 40, True)
    assert ending(ruled(LONG, frame_skip=4, max_frames=12)) == (3, 12, True)


def test_a_real_end_on_the_last_step_is_no_truncation():
    assert ending(ruled(probes.Counter, max_steps=3)) == (3, 3, False)


@pytest.mark.parametrize(
    ("reward", "points", "length"),
    [(1, "4", 4), (-1, "-3", 3), (1, "-3", 9), (-1, "-2,5", 2), (1, "-2,5", 5)],
)
def test_game_over_on_points(reward, points, length):
    game = ruled(partial(probes.Counter, 9, rewards=(reward,)), end_points=points)
    assert ending(game) == (length, reward * length, False)


def test_game_over_on_lives_spares_a_game_that_has_none():
    assert ending(ruled(probes.ThreeLives, end_lives=1)) == (4, 20, False)
    assert ending(ruled(probes.Counter, end_lives=1)) == (3, 3, False)
