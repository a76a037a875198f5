"""Agents and learners against real server processes."""

import subprocess
import sys
import zipfile
from pathlib import Path

import gym
import gymnasium
import numpy as np
import psutil
import pytest

import playfield
import retro_contest
import retro_contest.local
from gym_remote.client import RemoteEnv
from playfield.cli import original
from tests.contest.peers import Toy, serving
from tests.helpers import REPOSITORY, rows, start, wait_until

REMOTE = [Path(sys.executable).with_name("retro-contest-remote")]


def test_the_example_plays_retro_contest_remote_and_its_results_are_written():
    flags = ["-s", "sock", "-m", "results", "-T", "2500", "--seed", "0"]
    with subprocess.Popen([*REMOTE, "run", "runner", "test-02", *flags]) as server:
        subprocess.run(
            [sys.executable, REPOSITORY / "examples/contest_agent.py", "sock"], check=True
        )
    assert server.returncode == 0
    assert Path("results/monitor.csv").read_bytes().startswith(b"r,l,t\r\n")
    games = rows("results/monitor.csv") + rows("results/cutoff.csv")
    assert sum(int(game["l"]) for game in games) == 2500
    assert max(float(game["r"]) for game in games) > 300
    assert [row["l"] for row in rows("results/log.csv")] == ["1000", "2000"]


@pytest.mark.parametrize("library", [gym, gymnasium])
@pytest.mark.parametrize("where", ["remote", "local"])
def test_an_agent_in_the_style_of_2018_runs(library, where):
    class Discretiser(library.ActionWrapper):
        def __init__(self, env):
            super().__init__(env)
            self.action_space = library.spaces.Discrete(2)

        def action(self, choice):
            return np.arange(12) == (0, 7)[choice]

    class Tracked(library.Wrapper):
        def reset(self, **options):
            self.total = 0
            return self.env.reset(**options)

        def step(self, action):
            obs, reward, done, info = self.env.step(action)
            self.total += reward
            return obs, reward, done, info

    def play(env):
        env = Tracked(Discretiser(env))
        assert env.reset().shape == env.observation_space.shape == (224, 320, 3)
        assert not any(env.step(1)[2] for _ in range(15))
        assert env.total > 100
        env.close()

    local = retro_contest.local.make(game="runner", state="test-01")
    if where == "local":
        return play(local)
    with serving(local):
        play(RemoteEnv("tmp/sock"))


def test_the_frame_skip_sticks_only_on_a_steps_first_frame_and_never_after_a_reset():
    toy = Toy()
    toy.step = lambda action: toy.actions.append(action) or (None, 1, len(toy.actions) == 10, {})
    env = retro_contest.StochasticFrameSkip(toy, 4, 1.0)
    env.reset()
    assert [env.step(action)[1] for action in (1, 2, 3)] == [4, 4, 2]
    env.reset()
    env.step(4)
    assert toy.actions == [1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 4, 4, 4, 4]


def test_a_daemonized_server_records_discrete_play():
    flags = ["-d", "-D", "-b", "movies", "-T", "20", "-W", "100"]
    subprocess.run(
        [*REMOTE, "run", "Airstriker-Genesis", "Level1", *flags], check=True, capture_output=True
    )
    env = RemoteEnv("tmp/sock")
    assert env.action_space.n == 126
    env.reset()
    for action in range(20):
        env.step(action)
    wait_until(lambda: not Path("tmp/sock/sock").exists())
    wait_until(lambda: any(map(zipfile.is_zipfile, Path("movies").glob("*.bk2"))))
    assert playfield.evaluate(next(Path("movies").glob("*.bk2"))).lengths == [80]


def test_games_and_states_are_listed_as_the_original_lists_them(capsys):
    assert original.main(["list", "games", "-s", "Genesis"]) == 0
    games = capsys.readouterr().out.split()
    assert ("Airstriker-Genesis" in games, games) == (True, sorted(games))
    assert all(game.endswith("-Genesis") for game in games)
    original.main(["list", "states", "Airstriker-Genesis"])
    assert capsys.readouterr().out == "Airstriker-Genesis:\n  Level1\n"


@pytest.mark.parametrize("algo", ["ppo", "dqn", "pqn", "jerk"])
def test_a_run_on_two_servers_finishes_when_both_have_closed_with_every_game_counted(algo):
    with serving(Toy(), "a", steps=301), serving(Toy(), "b", steps=100):
        run = playfield.train("remote:a,b", algo, seed=0)
    assert (run.status, run.steps) == ("finished", 401)
    games = [
        (row["copy"], row["score"], row["truncated"]) for row in rows(run.path / "episodes.csv")
    ]
    assert (
        sorted(games) == [("0", "1.5", "1")] + [("0", "3.0", "0")] * 150 + [("1", "3.0", "0")] * 50
    )


def test_a_stored_run_never_connects_by_itself(cli, warnings):
    with serving(Toy(), "a", steps=10):
        run = playfield.train("remote:a").path
    for command in ("eval", "resume"):
        result = cli(command, run, "--trust-code")
        assert (result.status, "--game remote:a" in result.err) == (2, True)
    with serving(Toy(), "b", steps=10):
        assert playfield.resume(run, game="remote:b").steps == 20
    assert "cannot go back" in warnings()
    with serving(Toy(), "b", steps=6):
        assert playfield.evaluate(run, "remote:b").scores == [3] * 3


def test_a_missing_server_is_explained(cli):
    result = cli("train", "remote:nowhere", "--game.timeout", 0.2)
    assert (result.status, "playfield contest serve" in result.err) == (2, True)


@pytest.mark.parametrize("victim", [0, 1])
def test_killing_either_side_ends_the_other_with_its_results_on_disk(victim):
    server = start("contest", "serve", "cartpole", "--socket", "s", "--out", "results")
    learner = start("train", "remote:s", "--out", "run", "--steps", "1e9")
    logs = [Path("run/episodes.csv"), Path("results/monitor.csv")]
    wait_until(lambda: all(log.exists() and log.read_text().count("\n") > 3 for log in logs))
    killed, survivor = (server, learner) if victim == 0 else (learner, server)
    psutil.Process(killed.pid).kill()
    killed.communicate()
    _, err = survivor.communicate(timeout=30)
    assert survivor.returncode == (1, 0)[victim]
    assert "Traceback" not in err
    assert len(rows(logs[victim])) >= 3
