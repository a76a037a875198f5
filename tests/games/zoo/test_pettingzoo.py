from pathlib import Path

import numpy as np
import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

import playfield
from playfield.api.games import check
from tests.helpers import HERE, assert_same_runs, frames_of, quick_train

TURNS, TOGETHER = ["tictactoe", "connect-four"], ["hungry-geese", "battle-royale", "racing"]
THEIRS = ["pettingzoo:classic/tictactoe_v3", "pettingzoo:classic/rps_v2"]
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("game", TURNS + TOGETHER + THEIRS)
def test_ours_pass_pettingzoos_tests(game):
    api_test(playfield.make_pettingzoo(game), num_cycles=100)
    seed_test(lambda: playfield.make_pettingzoo(game), num_cycles=30)


@pytest.mark.parametrize("game", TOGETHER)
def test_ours_pass_pettingzoos_parallel_tests(game):
    parallel_api_test(playfield.make_pettingzoo(game, parallel=True), num_cycles=300)
    parallel_seed_test(lambda: playfield.make_pettingzoo(game, parallel=True), num_cycles=30)


def test_each_maker_points_to_the_other():
    with pytest.raises(playfield.PlayfieldError, match="Use make_pettingzoo"):
        playfield.make_gymnasium("tictactoe")
    with pytest.raises(playfield.PlayfieldError, match="Use make_gymnasium"):
        playfield.make_pettingzoo("cartpole")
    with pytest.raises(playfield.PlayfieldError, match="played in turns"):
        playfield.make_pettingzoo("tictactoe", parallel=True)


@pytest.mark.parametrize("game", THEIRS)
def test_theirs_conform_and_resume_exactly(game):
    assert {finding.result for finding in check(game, {})} == {"ok"}
    broken = quick_train(game, 512, out="broken", callback=lambda now: now.steps < 200).path
    playfield.resume(broken)
    assert_same_runs(broken, quick_train(game, 512, out="whole").path)


@pytest.mark.slow
def test_their_tictactoe_is_learned_from_its_name():
    run = playfield.train(THEIRS[0], steps=10_000, seed=0, game_settings=HERE)
    scores = np.array(playfield.evaluate(run.path, episodes=200, game_settings=HERE).scores)
    assert scores[::2].mean() > 0.5  # random play gets 0.3 from the first seat
    assert scores[1::2].mean() > 0  # and -0.3 from the second


@pytest.mark.slow
def test_a_game_of_the_users_own_whose_players_go_out_early_is_played(cli):
    Path("mine.py").write_text(
        "import playfield\n"
        "def together(): return playfield.make_pettingzoo('hungry-geese', parallel=True)\n"
        "def in_turn(): return playfield.make_pettingzoo('hungry-geese')\n"
    )
    for name in ("together", "in_turn"):
        scores = cli("eval", "random", "--game", f"mine.py:{name}", "--json").json["results"][0][
            "scores"
        ]
        assert len(set(scores)) > 3
        assert all(score == 0 or 1 <= score % 100 <= 3 for score in scores)


def test_a_video_has_real_frames_with_no_display():
    playfield.watch("random", THEIRS[0], video="game.mp4")
    frames = frames_of("game.mp4")
    assert len(frames) >= 6
    assert abs(frames[0].astype(int) - frames[-1]).mean() > 1


def test_a_mistyped_name_is_corrected(cli):
    result = cli("train", "pettingzoo:connect_four_v3")
    assert (result.status, "pettingzoo:classic/connect_four_v3" in result.err) == (2, True)
