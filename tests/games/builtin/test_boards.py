import functools
from collections import Counter
from fractions import Fraction

import numpy as np
import pettingzoo
import pytest
from hypothesis import given
from hypothesis import strategies as st

import playfield
from playfield.games.builtin.boards import rules, scripts

ONE = np.ones(1, bool)
WON_ON_THE_LAST_CELL = "655061355543144051241204266231016324300362"
DRAWN = "361313645534311043046626105524515600224220"


def test_tictactoe_has_the_known_positions_games_and_chances():
    @functools.cache
    def from_here(cells, seat):
        """For each score of X, the number of games and their chance under random play."""
        games, probs = Counter(), Counter()
        free = [cell for cell in range(9) if not cells[cell]]
        for cell in free:
            state = rules.allocate(rules.NOUGHTS, 1, 0)
            state.cells[0], state.to_act[0, seat] = cells, True
            reward, over = np.zeros((1, 2)), np.zeros((1, 2), bool)
            rules.step(rules.NOUGHTS, state, np.full((1, 2), cell), ONE, reward, over)
            positions.add(after := tuple(state.cells[0].tolist()))
            counts, shares = [{reward[0, 0]: 1}] * 2 if over.all() else from_here(after, 1 - seat)
            games.update(counts)
            probs.update({score: Fraction(p, len(free)) for score, p in shares.items()})
        return games, probs

    positions = {(0,) * 9}
    games, probs = from_here((0,) * 9, 0)
    assert len(positions) == 5478
    assert games == {1: 131_184, -1: 77_904, 0: 46_080}
    assert probs == {1: Fraction(737, 1260), -1: Fraction(121, 420), 0: Fraction(8, 63)}


def totals(game, moves):
    env, earned, endings, moves = playfield.make_pettingzoo(game), Counter(), [], iter(moves)
    env.reset(seed=0)
    for agent in env.agent_iter():
        _, reward, terminated, truncated, _ = env.last()
        earned[agent] += reward
        endings += [agent] * terminated
        assert not truncated
        env.step(None if terminated else int(next(moves)))
    assert sorted(endings) == ["player_0", "player_1"]
    assert next(moves, None) is None
    return earned["player_0"], earned["player_1"]


@pytest.mark.parametrize(
    ("game", "moves", "scores"),
    [
        ("tictactoe", "03142", (1, -1)),
        ("tictactoe", "031485", (-1, 1)),
        ("tictactoe", "012435768", (0, 0)),
        ("connect-four", "0101010", (1, -1)),
        ("connect-four", WON_ON_THE_LAST_CELL, (-1, 1)),
        ("connect-four", DRAWN, (0, 0)),
    ],
)
def test_each_result_is_paid_once(game, moves, scores):
    assert totals(game, moves) == scores


def test_an_illegal_move_raises_and_changes_nothing():
    env = playfield.make_pettingzoo("tictactoe")
    env.reset()
    env.step(4)
    before = env.last()[0]["observation"]
    with pytest.raises(playfield.PlayfieldError, match="4 is not a legal action"):
        env.step(4)
    assert env.agent_selection == "player_1"
    assert np.array_equal(env.last()[0]["observation"], before)


@given(st.randoms(use_true_random=False))
def test_connect_four_agrees_with_pettingzoos(random):
    ours = playfield.make_pettingzoo("connect-four")
    theirs = pettingzoo.make("aec", "classic/connect_four-v3")
    ours.reset()
    theirs.reset()
    while True:
        assert (ours.rewards, ours.terminations) == (theirs.rewards, theirs.terminations)
        if any(ours.terminations.values()):
            break
        mine, other = ours.last()[0], theirs.last()[0]
        assert np.array_equal(mine["observation"], other["observation"].transpose(2, 0, 1))
        assert np.array_equal(mine["action_mask"], other["action_mask"])
        ours.step(column := random.choice(np.flatnonzero(mine["action_mask"]).tolist()))
        theirs.step(column)


def test_search_prefers_the_sooner_win_and_sees_only_as_far_as_its_depth():
    cells = np.zeros(42, np.int8)
    cells[[37, 38]] = 1  # two in the bottom row, open at both ends
    assert not scripts.negamax(rules.FOURS, cells, 2).any()
    assert np.flatnonzero(scripts.negamax(rules.FOURS, cells, 3) > 0).tolist() == [1, 4]
    cells[39] = 1
    scores = scripts.negamax(rules.FOURS, cells, 4)
    assert np.flatnonzero(scores == scores.max()).tolist() == [1, 5]


def test_perfect_play_draws_and_never_loses():
    assert playfield.match("tictactoe", ["perfect", "perfect"], games=50).agents[0].draws == 50
    assert playfield.match("tictactoe", ["perfect", "random"], games=200).agents[0].losses == 0
