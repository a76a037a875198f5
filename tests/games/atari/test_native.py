"""Training on our own core, and scoring on ale-py."""

import tomllib

import numpy as np
import pytest

import playfield
from playfield.atari2600 import Batch, UnavailableError, games
from playfield.core.errors import BadInputError
from tests.helpers import for_training, quick_train, rows, same_steps, step, weights

SMALL = {"hidden": "16", "minibatch": 32}


def emulator_of(run):
    return tomllib.loads((run.path / "config.toml").read_text())["game"]["emulator"]


@pytest.fixture
def core_steps(monkeypatch):
    calls, play = [], Batch.step
    monkeypatch.setattr(Batch, "step", lambda *words: (calls.append(words[-1]), play(*words)))
    return calls


@pytest.mark.parametrize("sticky", [0, 0.25])
def test_a_run_ends_with_the_same_weights_on_either_emulator(sticky, core_steps):
    settings = {"sticky": sticky, "max_steps": 50, "copies": 2, "stagger": 0}
    ours, theirs = (
        quick_train(
            "breakout", 192, game_settings=settings | {"emulator": name}, algo_settings=SMALL
        )
        for name in ("auto", "ale")
    )
    assert (emulator_of(ours), emulator_of(theirs), len(core_steps)) == ("native", "ale", 96)
    np.testing.assert_equal(weights(ours.path), weights(theirs.path))
    games_of = [rows(run.path / "episodes.csv", ["second"]) for run in (ours, theirs)]
    assert games_of[0] == games_of[1] != []


def test_levels_threads_and_a_restore_change_nothing(core_steps):
    settings = {"levels": ("pong", "breakout"), "copies": 3, "max_steps": 9, "sticky": 0.25}
    settings |= {"frame_skip": 4, "max_pool": True, "noops": 5}
    ours = for_training("atari", workers=2, **settings)
    theirs = for_training("atari", emulator="ale", **settings)
    assert same_steps(ours.start(), theirs.start())
    saved = [(game, game.state()) for game in (ours, theirs)]
    for _ in range(2):
        assert all(same_steps(step(ours, i % 18), step(theirs, i % 18)) for i in range(30))
        assert np.array_equal(ours.render(1), theirs.render(1))
        assert np.array_equal(ours.ram(2), theirs.ram(2))
        for game, state in saved:
            game.restore(state)
    assert set(core_steps) == {2}


@pytest.mark.evaluates
def test_scores_are_never_from_our_own_core(core_steps):
    settings = {"observation": "ram", "max_steps": 5}
    options = {"algo_settings": {"greedy": False}, "evaluate": True, "eval_every": 64}
    run = quick_train("pong", 64, game_settings=settings, **options)
    playfield.evaluate(run.path, episodes=1)
    playfield.watch(run.path, video="pong.mp4")
    assert (len(core_steps), run.evaluation.games) == (16, 5)
    with pytest.raises(BadInputError, match="always from ale-py"):
        playfield.evaluate(run.path, game_settings={"emulator": "native"})


@pytest.mark.evaluates
def test_only_the_trial_of_the_two_action_rules_is_played_on_the_core(core_steps):
    quick_train("pong", 64, game_settings={"observation": "ram", "max_steps": 5}, evaluate=True)
    assert len(core_steps) == 16 + 2 * 5


def test_other_libraries_get_the_core(core_steps):
    with playfield.make_gymnasium("pong") as env:
        env.reset(seed=0)
        assert env.step(0)[0].shape == (210, 160, 3)
    assert core_steps == [1]


def test_a_game_that_has_not_passed_falls_back_unless_the_core_was_asked_for(cli):
    words = ["train", "tetris", "--steps", 32, "--game.copies", 1, "--game.observation", "ram"]
    assert "rules of this ROM. It is played on ale-py" in cli(*words).err
    refused = cli(*words, "--game.emulator", "native")
    assert (refused.status, "Use --game.emulator auto" in refused.err) == (2, True)


def test_where_the_core_cannot_run_training_falls_back_and_says_so(monkeypatch, cli):
    def forbidden():
        raise UnavailableError("This system forbids generated code.")

    words = ["pong", "--steps", 32, "--game.copies", 1, "--game.observation", "ram"]
    assert cli("train", *words, "--out", "native").status == 0
    monkeypatch.setattr(games, "llvm", forbidden)
    assert "generated code. It is played on ale-py" in cli("train", *words).err
    assert "Use --game.emulator auto" in cli("resume", "native", "--steps", 64).err
    moved = cli("resume", "native", "--steps", 64, "--game.emulator", "auto")
    assert (moved.status, "so new games begin" in moved.err) == (0, True)
