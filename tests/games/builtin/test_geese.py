import json
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import playfield
from playfield.games.builtin.geese import rules, scripts
from playfield.games.builtin.kernel import Turn
from playfield.policies.user import kaggle, kaggle_helpers
from tests.games.builtin.kaggle_replay import ONE, assert_agrees, laid_out, move

RECORDED = json.loads(Path(__file__).with_name("kaggle_games.json").read_text())
FOOD = (75, 76)


@pytest.mark.parametrize("number", range(len(RECORDED)))
def test_it_agrees_with_games_recorded_from_kaggles_engine(number):
    """From kaggle-environments 1.33.2, by `kaggle_game` in benchmarks/geese.py."""
    assert_agrees(RECORDED[number])


def test_both_greedy_geese_choose_as_kaggles_did_unless_cornered():
    helper, compared = kaggle_helpers.GreedyAgent(kaggle.CONFIGURATION), 0
    for number, ((before, geese, food, *_), (letters, *_)) in enumerate(pairwise(RECORDED[2])):
        board = np.zeros((1, 4, 5, 77), np.int8)
        rules.observe(laid_out(geese, food), ONE, board, np.zeros((1, 4, 1)), np.zeros((1, 4)))
        for seat in (seat for seat in range(4) if geese[seat]):
            previous = "NESW".index(before[seat]) if number else -1
            turn = Turn(np.full(2, seat), np.full(2, previous), np.array([0, 0.9]))
            ours, if_cornered = scripts.greedy({"board": board[0, [seat, seat]]}, turn)
            helper.last_action = kaggle_helpers.Action(previous + 1) if number else None
            helpers = helper({"geese": geese, "food": food, "index": seat})
            if ours == if_cornered and number:  # Kaggle's recalls a move from the game before
                assert "NESW"[ours] == helpers[0] == letters[seat]
                compared += 1
    assert compared > 200


def test_a_goose_that_never_eats_scores_201_and_starves_with_4001():
    state = laid_out([[0], [11], [22], [33]], FOOD)
    move(state, "EEEE")
    assert state.score[0].tolist() == [201] * 4
    assert [move(state, "EEEE")[1][0] for _ in range(39)] == [False] * 38 + [True]
    assert state.score[0].tolist() == [4001] * 4


@pytest.mark.parametrize(
    ("first", "second", "letters", "after"),
    [
        ([0], [2], "EW", [[], []]),  # head on
        ([0], [1], "EW", [[1], [0]]),  # two of length 1 swap
        ([0], [1, 2, 3], "ES", [[], [12, 1, 2]]),  # into a body
        ([0], [2, 1], "EE", [[1], [3, 2]]),  # where a tail just was
        ([0, 1, 12, 11], [5], "SE", [[11, 0, 1, 12], [6]]),  # after its own tail
        ([0, 1, 12, 11, 22], [5], "SE", [[], [6]]),  # into itself
        ([9], [5], "NE", [[75, 9], [6]]),  # over the edge, on to food
    ],
)
def test_collisions(first, second, letters, after):
    assert move(laid_out([first, second, [44], [55]], FOOD), letters + "EE")[0][:2] == after


def test_reversing_kills_even_at_length_one():
    state = laid_out([[0], [11], [22], [33]], FOOD)
    move(state, "EEEE")
    assert move(state, "WEEE")[1] == [True, False, False, False]


def test_food_is_topped_up_on_free_cells():
    env = playfield.make_pettingzoo("hungry-geese", parallel=True)
    for seed in range(30):
        obs, _ = env.reset(seed=seed)
        while env.agents:
            board = next(iter(obs.values()))["board"]
            assert board[4].sum() == 2
            assert np.count_nonzero(board, axis=0).max() == 1
            obs = env.step(dict.fromkeys(env.agents, seed % 4))[0]
