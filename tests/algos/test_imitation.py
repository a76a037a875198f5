"""Demonstrations, cloning, DAgger and Go-Explore."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import playfield
from playfield.games.transforms.demo_starts import _stage_bounds
from tests import probes
from tests.helpers import HERE, assert_same_runs, rows, weights

LOCK = f"{__file__}:Lock"
CODE = [2, 0, 1, 1, 2, 0, 0, 2, 1, 0, 2, 2]


class Lock(gymnasium.Env):
    """It pays only for twelve right moves in a row, and a wrong one ends the game."""

    observation_space, action_space = spaces.Discrete(len(CODE) + 1), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.right = 0
        return 0, {}

    def step(self, action):
        is_right = action == CODE[self.right]
        self.right += int(is_right)
        is_open = self.right == len(CODE)
        return self.right, float(is_open), bool(is_open or not is_right), False, {}


class Dial(Lock):
    action_space = spaces.Box(0, 2, (1,))

    def step(self, action):
        return super().step(round(float(action[0])))


def train(game, algo, steps=2000, game_settings=None, algo_settings=None, **options):
    small = {} if algo == "go-explore" else {"hidden": "32", "minibatch": 64}
    options |= {"game_settings": HERE | {"copies": 8} | (game_settings or {})}
    options |= {"algo_settings": small | (algo_settings or {}), "seed": 0, "cores": 1}
    return playfield.train(game, algo, steps=steps, **options).path


def score(run, game=LOCK, **options):
    return playfield.evaluate(run, game, episodes=5, game_settings=HERE, **options).mean


@pytest.fixture
def record(cli):
    Path("lock.py").write_text(f"def act(obs):\n    return {CODE}[obs]\n")
    Path("dial.py").write_text(f"def act(obs):\n    return [{CODE}[obs]]\n")

    def log_of(agent="lock.py", game=LOCK, *flags):
        words = "--game", game, "--episodes", 4, "--log", "log.json", "--game.workers", 0
        assert (outcome := cli("eval", agent, *words, *flags)).status == 0, outcome.err
        return "log.json"

    return log_of


def test_a_clone_plays_as_the_recording_did_and_is_tested_on_whole_games(record):
    run = train(LOCK, "clone", demos=record())
    assert score(run) == 1
    assert float(rows(run / "metrics.csv")[-1]["held_out_accuracy"]) == 1


@pytest.mark.usefixtures("record")
def test_a_teacher_labels_the_pupils_own_states():
    assert score(train(LOCK, "clone", 4000, teacher="lock.py")) == 1


def test_a_search_can_teach_and_be_recorded_in_a_game_of_two_seats(record):
    log = record("search", "connect-four")
    run = train("connect-four", "clone", 512, demos=log, teacher="search:2")
    assert 0 < float(rows(run / "metrics.csv")[-1]["accuracy"]) <= 1


@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        ("ppo", {"clone_updates": 200}),
        ("dqn", {"learn_after": 100, "update_every": 8}),
        ("sac", {"learn_after": 100, "update_every": 2, "gamma": 0.9}),
    ],
)
def test_demonstrations_lead_to_a_reward_that_play_never_finds(record, algo, settings):
    game, script = (f"{__file__}:Dial", "dial.py") if algo == "sac" else (LOCK, "lock.py")
    options = {"demos": record(script, game), "algo_settings": settings}
    whole = train(game, algo, 3000, out="whole", **options)
    if algo == "sac":  # which has no cloning loss, and needs far longer
        assert float(rows(whole / "metrics.csv")[-1]["value"]) > 0.02
    else:
        assert score(whole, game) == 1
    broken = train(game, algo, 3000, out="broken", callback=lambda x: x.steps < 1000, **options)
    playfield.resume(broken, trust_code=True)
    assert_same_runs(whole, broken)


def test_a_run_that_was_fitted_to_minutes_clones_once_and_can_be_repeated(record):
    options = {"demos": record(), "algo_settings": {"clone_updates": 60, "rollout": 8}}
    fitted = train(LOCK, "ppo", None, minutes=0.01, callback=lambda now: now.steps < 64, **options)
    again = {"config": fitted / "config.toml", "callback": lambda now: now.steps < 64}
    repeated = weights(playfield.train(**again, trust_code=True).path)
    assert all((repeated[name] == x).all() for name, x in weights(fitted).items())


def test_a_clones_budget_is_its_own_whatever_the_game(cli):
    assert "--steps 200000" in cli("train", "connect-four", "--teacher", "search", "--help").out


def test_games_that_start_along_a_demonstration_teach_and_are_never_scored(record):
    settings = {"clone_updates": 0, "clone_weight": 0, "rollout": 16}
    run = train(LOCK, "ppo", 20_000, {"demo_starts": 0.8, "copies": 8}, settings, demos=record())
    assert score(run) == 1
    assert {row["copy"] for row in rows(run / "episodes.csv")} == {"0", "1"}
    assert all(row["length"] == "12" for row in rows(run / "episodes.csv") if float(row["score"]))


def test_stages_end_at_rewards_and_are_never_very_short():
    assert _stage_bounds([]) == _stage_bounds([0.01, 1.0]) == [0, 1]
    assert _stage_bounds([0.5, 0.2, 0.21, 0.99]) == [0, 0.2, 0.5, 1]


def test_a_recording_that_no_longer_replays_is_refused_naming_the_game_and_step(record):
    log = json.loads(Path(record()).read_text())
    log["games"][2]["moves"][0][5] = [1]
    Path("log.json").write_text(json.dumps(log))
    with pytest.raises(playfield.PlayfieldError, match=r"Game 3 of .*log.json .* at step 6"):
        train(LOCK, "clone", demos="log.json")
    assert not list(Path().glob("runs/*"))


def test_the_game_that_a_recording_names_is_never_imported(record):
    Path("trap.py").write_text("open('imported', 'w').close()")
    log = json.loads(Path(record()).read_text())
    Path("log.json").write_text(json.dumps(log | {"game": "trap.py:Game"}))
    with pytest.raises(playfield.PlayfieldError, match=r"a recording of trap\.py"):
        train("cartpole", "clone", demos="log.json")
    train(LOCK, "clone", 8, demos="log.json")
    assert not Path("imported").exists()


def test_a_dataset_that_minari_wrote_trains_a_clone(monkeypatch, recwarn):
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("datasets").resolve()))
    last = [False] * 11 + [True]
    game = EpisodeBuffer(
        observations=list(range(13)),
        actions=CODE,
        rewards=np.array(last, float),
        terminations=last,
        truncations=[False] * 12,
    )
    shapes = {"observation_space": Lock.observation_space, "action_space": Lock.action_space}
    minari.create_dataset_from_buffers("lock/script-v0", [game], **shapes)
    assert score(train(LOCK, "clone", demos="minari:lock/script-v0")) == 1
    with pytest.raises(playfield.PlayfieldError, match="Train on the game that it was recorded"):
        train("cartpole", "clone", demos="minari:lock/script-v0")


def test_a_console_movie_is_mapped_onto_the_agents_buttons_and_frame_skip(caplog):
    game, short = "retro:Airstriker-Genesis", {"max_steps": 12}
    playfield.evaluate("random", game, episodes=1, game_settings=short | {"record": "movies"})
    caplog.set_level("INFO")
    train(game, "clone", 8, {"copies": 1}, demos="movies")
    assert "Demonstrations: 1 game of 12 steps" in caplog.text


@pytest.mark.evaluates
def test_go_explore_finds_a_route_that_replays_whatever_the_seed_and_can_be_cloned(cli):
    whole = train(LOCK, "go-explore", 3000, algo_settings={"hold": 1, "doomed": 0}, out="whole")
    assert [score(whole, seed=seed) for seed in (1, 2)] == [1, 1]
    assert "route" in cli("eval", whole, "--trust-code").out
    assert score(train(LOCK, "clone", demos=whole, evaluate=False)) == 1


def test_a_capped_archive_of_atari_positions_resumes_exactly():
    options = {"algo_settings": {"cells": 10, "rollout": 20}, "game_settings": {"copies": 4}}
    whole = train("montezuma-revenge", "go-explore", 800, out="whole", **options)
    stop = {"out": "broken", "callback": lambda now: now.steps < 400}
    playfield.resume(train("montezuma-revenge", "go-explore", 800, **stop, **options))
    assert_same_runs(whole, "broken")
    assert float(rows(whole / "metrics.csv")[-1]["cells"]) == 10


@pytest.mark.parametrize(
    ("game", "algo", "options", "cure"),
    [
        ("cartpole", "clone", {}, "Add --demos FILE, or --teacher"),
        ("cartpole", "ppo", {"teacher": "random"}, "--teacher is for --algo clone"),
        ("cartpole", "clone", {"demos": "gone.json"}, "There is no recording"),
        ("tictactoe", "go-explore", {}, "for one player"),
        (probes.Counter, "go-explore", {}, "--game.behaviour"),
    ],
)
def test_what_cannot_work_is_refused_with_the_cure(game, algo, options, cure):
    with pytest.raises(playfield.PlayfieldError, match=cure):
        train(game, algo, **options)
