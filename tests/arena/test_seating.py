"""Training against opponents."""

from pathlib import Path

import numpy as np
import pytest

import playfield
from playfield.arena.router import NamedPolicy
from playfield.arena.single_agent import against, deal
from playfield.core.seeding import PerRowRng, derive
from playfield.games.names import look_up
from playfield.policies.scripted import scripted_policy
from playfield.runs.config.resolve import make_game_config
from playfield.runs.named_policies import opponents_for
from tests.helpers import everyone, quick_train, reset, rows, ruled, step

LEFTMOST = "def act(obs, facts):\n    return facts.legal[0]\n"


def seated(name, opponent, copies=1, placing=False):
    game = ruled(name, copies)
    opponents = opponents_for([opponent], game.spec, make_game_config(look_up(name), {}, ()))
    return against(game, opponents, 0, placing)


def test_a_step_runs_to_the_learners_next_turn_and_shows_the_opponents_moves():
    Path("left.py").write_text(LEFTMOST)
    game = seated("connect-four", "left.py", copies=2)
    now = reset(game)
    assert now.obs["obs"][:, 0, 1].sum(axis=(1, 2)).tolist() == [0, 1]  # the second is in seat 1
    for _ in range(3):
        now = step(game, 6)
    own, rival = now.obs["obs"][0, 0]
    assert own[3:, 6].all()
    assert rival[3:, 0].all()
    assert now.reward.ravel().tolist() == [0, -1]  # it lost on a move that was not its own
    assert now.ended.tolist() == [False, True]
    assert step(game, 6, [True, False]).reward.ravel().tolist() == [1, 0]


@pytest.mark.parametrize("name", ["tictactoe", "hungry-geese", "battle-royale", "racing"])
def test_every_game_has_one_final_transition_and_its_rewards_add_up_to_its_score(name):
    game, random = seated(name, "random", copies=12), PerRowRng(derive(0, "test", 12))
    now, going, earned, seats = reset(game), everyone(game), np.zeros(12), []
    while going.any():
        legal = None if now.legal is None else now.legal[:, 0]
        now = game.step(game.spec.actions.random(random, legal, going)[:, None], going)
        assert not (now.reward.ravel() != 0)[~going].any()
        earned += now.reward.ravel()
        if now.finished:
            assert now.finished.totals == pytest.approx(earned[now.finished.copy])
            seats += now.finished.metrics["seat"].tolist()
        going = going & ~now.ended
    assert np.bincount(seats).tolist() == [12 // game.inner.spec.seats] * game.inner.spec.seats


def test_opponents_act_in_batches():
    game, batches = ruled("hungry-geese", 8), []
    policy = scripted_policy("random", game.spec)
    act, policy.act = policy.act, lambda sight, memory: batches.append(sight) or act(sight, memory)
    wrapper = against(game, [NamedPolicy("random", policy)], 0, False)
    reset(wrapper)
    step(wrapper)
    assert [sight.playing.sum() for sight in batches] == [24]


def test_chairs_are_dealt_in_proportion():
    assert np.bincount(deal([2, 1, 1], 8, 3, 0).ravel()).tolist() == [12, 6, 6]


@pytest.mark.parametrize("algo", ["ppo", "pqn", "dqn", "rainbow", "qtable", "decision-values"])
def test_any_learner_trains_against_a_mix_and_rotates_through_the_seats(algo):
    Path("left.py").write_text(LEFTMOST)
    saved = quick_train("tictactoe", 64, out="saved").path
    options = {"steps": 2000, "game_settings": {"copies": 6}, "seed": 0}
    run = playfield.train("tictactoe", algo, opponents=["perfect", saved, "left.py"], **options)
    first_copy = [row["seat"] for row in rows(run.path / "episodes.csv") if row["copy"] == "0"]
    assert first_copy[:4] == ["0", "1", "0", "1"]


def test_a_run_against_the_users_file_resumes_once_it_is_trusted(cli):
    Path("left.py").write_text(LEFTMOST)
    quick_train("tictactoe", 512, out="run", opponents=["left.py"], callback=lambda _: False)
    refused = cli("resume", "run")
    assert (refused.status, "left.py" in refused.err) == (2, True)
    assert cli("resume", "run", "--trust-code", "--json").json["status"] == "finished"


def test_an_opponent_that_fails_stops_training_and_is_named(cli):
    Path("bad.py").write_text("def act(obs):\n    return 4\n")
    result = cli("train", "tictactoe", "--opponents", "bad.py", "--game.copies", 2)
    assert result.status == 1
    assert "bad.py failed: it chose the illegal action 4" in result.err


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ("cartpole --opponents random", "is for one player"),
        ("tictactoe --opponents greedy", "For tictactoe: random, perfect"),
        ("tictactoe --opponents perfct", "Did you mean perfect"),
        ("tictactoe --opponents gone.py", "There is no file gone.py"),
        ("tictactoe --game.sticky 0.2", "several seats"),
        ("cartpole --algo level-generator", "playfield train racing"),
        ("racing --algo level-generator --opponents careful", "Leave out --opponents"),
    ],
)
def test_bad_seating_is_refused_before_anything_is_written(cli, words, cure):
    result = cli("train", *words.split())
    assert (result.status, Path("runs").exists()) == (2, False)
    assert cure in result.err
