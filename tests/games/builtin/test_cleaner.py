import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from playfield.games.builtin.cleaner import room, rules, senses

ONE = np.ones(1, bool)


def start(seed=0, layout="fixed", pose=None):
    state = rules.allocate(1, layout)
    state.rng[:] = seed
    rules.reset(state, ONE)
    if pose:
        state.pose[:] = pose
    return state


def move(state, action=1):
    reward, ended = np.zeros((1, 3)), np.zeros(1, bool)
    rules.step(state, np.array([action]), ONE, reward, ended)
    return reward[0], ended[0]


def test_with_no_charger_the_battery_lasts_a_thousand_steps():
    state = start()
    state.chargers[:] = 0
    rewards, ends = zip(*(move(state) for _ in range(1000)), strict=True)
    assert (ends.index(True), np.sum(rewards, axis=0)[2]) == (999, -101)


def test_a_charger_pays_a_tenth_of_what_is_missing():
    state = start(pose=(-5, 5, 0))
    state.battery[:] = 0.5
    assert (move(state)[0][2], state.battery[0]) == pytest.approx((0.05, 0.549))


def test_the_robot_slides_along_a_wall_and_pays_until_it_leaves_both():
    state = start(pose=(7, 6, np.pi / 4))
    assert [move(state)[0][0] for _ in range(20)] == [-1] * 20
    assert state.pose[0, :2].tolist() == [7, 7]
    state.pose[0, 2] = 3
    assert move(state)[0][0] == -1
    state.pose[0, 2] = 4
    assert move(state)[0][0] == 0


def test_dirt_pays_once_and_appears_elsewhere():
    state = start(pose=(0, 0, 0))
    state.dirt[:] = 7
    state.dirt[0, 3] = 0.95, 0
    assert [move(state)[0][1] for _ in range(3)] == [0, 1, 0]


@given(st.integers(0, 2**32))
def test_nothing_is_ever_inside_an_obstacle_and_a_charger_is_in_reach(seed):
    state = start(seed, "random")
    obstacles = state.obstacles[0]
    assert (state.obstacles % 1 == 0).all()
    assert room.can_reach(state.chargers[0], obstacles, *state.pose[0, :2])
    for action in np.random.default_rng(seed).integers(3, size=300):
        move(state, action)
        assert room.clearance(obstacles, *state.pose[0, :2]) > 0.4999
    assert all(room.clearance(obstacles, *dirt) > 0.3 for dirt in state.dirt[0])


def test_a_walled_off_charger_is_out_of_reach():
    wall, charger = np.array([(0.0, 0, 1, 7)]), np.array([(5.0, 0, 1, 1)])
    assert room.can_reach(charger, wall, 2, 6)
    assert not room.can_reach(charger, wall, -2, 6)


def test_rays_and_pixels_both_show_dirt_on_the_left_and_a_wall_ahead():
    state = start(pose=(0, 4.5, np.pi / 2))
    state.dirt[:] = -7
    state.dirt[0, 0] = -1.5, 6
    rays, image = np.zeros((1, 49), np.float32), np.zeros((1, 50, 50, 1), np.uint8)
    senses.cast(state, ONE, rays)
    senses.paint(state, ONE, image)
    assert (rays[0, 0], rays[0, 16:32].argmax()) == (pytest.approx(1 / 3.5), 2)
    assert not image[0, :20].any()
    assert np.argwhere(image[0, ..., 0] == 64).mean(axis=0) == pytest.approx((34.5, 9.5))
