import numpy as np
import pytest

import playfield
from playfield.games.builtin.royale import rules
from tests.helpers import everyone, reset, ruled

ONE, FIRE = np.ones(1, bool), 24


def dueling(other, weapon=rules.SHOTGUN):
    """Player 0 is armed at the origin, player 1 is at `other`, and no gun lies about."""
    state = rules.allocate(1, 0.0)
    rules.reset(state, ONE)
    state.place[0, :2], state.weapon[0, 0], state.guns[:] = ((0, 0), other), weapon, 0
    return state


def act(state, *actions):
    reward, out = np.zeros((1, 6)), np.zeros((1, 6), bool)
    rules.step(state, np.array([[*actions] + [0] * (6 - len(actions))]), ONE, reward, out)
    return reward[0], out[0]


def test_six_idle_players_last_440_steps_and_get_minus_20_each():
    game = ruled("battle-royale")
    now = reset(game)
    while not now.finished:
        now = game.step(np.zeros((1, 6, 1), int), everyone(game))
    assert (now.finished.length[0], now.truncated.all()) == (440, True)
    assert now.finished.score.ravel().tolist() == [-20] * 6


def test_a_shot_follows_its_direction_and_the_dead_pay_once_and_drop_their_gun():
    assert not act(dueling((0, 8)), FIRE)[0].any()
    state = dueling((0, 8))
    state.weapon[0, 1] = rules.REVOLVER
    reward, out = act(state, FIRE + 2)
    assert reward[:2] == pytest.approx([1.1, -20])
    assert out.tolist() == [False, True, False, False, False, False]
    assert [0, 8, rules.REVOLVER] in state.guns[0].tolist()
    assert not act(state)[0].any()


@pytest.mark.parametrize(
    ("place", "hit"), [((7.5, 2.4), True), ((7.5, 2.6), False), ((14.1, 0), False)]
)
def test_a_grazing_shot_hits_and_a_spent_one_does_not(place, hit):
    assert act(dueling(place), FIRE)[1][1] == hit


def test_the_last_one_alive_wins_and_nobody_does_if_all_die_together():
    for answer, rewards in ((0, [21.1, -20]), (FIRE + 4, [-18.9, -18.9])):
        state = dueling((8, 0))
        state.weapon[0, 1], state.to_act[0, 2:] = rules.SHOTGUN, False
        reward, out = act(state, FIRE, answer)
        assert reward[:2] == pytest.approx(rewards)
        assert out.all()


def test_the_nearest_player_picks_a_gun_up():
    state = dueling((5, 0), rules.UNARMED)
    state.guns[0, 0] = 2.6, 0, rules.REVOLVER
    act(state)
    assert state.weapon[0, :2].tolist() == [rules.UNARMED, rules.REVOLVER]


def test_six_copies_of_one_policy_each_win_about_equally_often():
    result = playfield.evaluate(
        "hunter", episodes=1200, opponents=["hunter"], game_settings={"copies": 1200}
    )
    by_seat = (np.array(result.scores) > 10).reshape(-1, 6).mean(axis=0)
    assert 0.06 < by_seat.min() <= by_seat.max() < 0.28
