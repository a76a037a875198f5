import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

from playfield.algos.registry import ALGOS
from playfield.api import atari_5
from playfield.arena.executors import InlineExecutor
from playfield.arena.statistics import interquartile_mean, win_prob
from playfield.core.errors import GameError, RunError
from playfield.core.settings import parse
from playfield.experiments.job_log import open_journal
from playfield.experiments.sweeps import sweep
from tests.helpers import start, wait_until

LAKE = ["sweep", "FrozenLake-v1", "--steps", 3000, "--eval-episodes", 20, "--json"]


def test_the_statistics():
    assert interquartile_mean(np.array([100, 1, 2, 3, -100])) == 2
    assert win_prob(np.array([1, 3]), np.array([1, 2])) == 0.625


def test_a_sweep_killed_half_way_ends_with_the_table_of_an_unbroken_one(cli):
    words = [*LAKE, "--algo", "qtable", "es", "--seeds", 5, "--no-evaluate"]
    with start(*words, "--out", "broken") as process:
        wait_until(lambda: Path("broken/02-es-seed0/episodes.csv").exists())
        process.kill()
    table = cli(*words, "--out", "broken").json["settings"]
    assert table == cli(*words, "--out", "whole").json["settings"]
    assert {row["setting"]: len(row["scores"]) for row in table} == {"qtable": 5, "es": 5}
    assert table[0]["beats"][table[1]["setting"]] + table[1]["beats"][table[0]["setting"]] == 1


@pytest.mark.slow
def test_an_absurd_rate_fails_alone_and_the_best_settings_can_be_trained(cli):
    grid = ["--grid", "lr=0.003,1e9", "--algo.max-grad-norm", "1e9", "--algo.decay", 100]
    result = cli("sweep", "CartPole-v1", "--steps", 3000, "--seeds", 1, *grid, "--json").json
    assert [(row["setting"], row["failed"]) for row in result["settings"]] == [
        ("ppo lr=0.003", 0),
        ("ppo lr=1e9", 1),
    ]
    best = tomllib.loads(Path(result["best"]).read_text())
    assert (best["algo"]["lr"], "seed" in best) == (0.003, False)
    assert cli("train", "--config", result["best"]).status == 0


@pytest.mark.slow
def test_a_run_whose_process_dies_does_not_end_the_sweep(cli):
    Path("mine.py").write_text(
        "import os\nfrom tests.probes import Counter\n"
        "class Mine(Counter):\n"
        "    steps = 0\n"
        "    def step(self, action):\n"
        "        self.steps += 1\n"
        "        return os._exit(3) if self.steps > 200 else super().step(action)\n"
    )
    words = [
        "--grid",
        "copies=1,64",
        "--steps",
        300,
        "--seeds",
        1,
        "--game.workers",
        0,
        "--cores",
        1,
    ]
    rows = cli("sweep", "mine.py:Mine", *words, "--json").json["settings"]
    assert [(row["setting"], row["failed"]) for row in rows] == [
        ("ppo game.copies=64", 0),
        ("ppo game.copies=1", 1),
    ]


@pytest.mark.slow
def test_a_search_prunes_keeps_what_the_user_set_and_can_be_extended(cli):
    words = [*LAKE, "--algo", "qtable", "--algo.gamma", 0.9]
    cli(*words, "--trials", 6, "--out", "a")
    table = cli(*words, "--trials", 12, "--out", "a").json["settings"]
    assert table == cli(*words, "--trials", 12, "--out", "b", "--cores", 1).json["settings"]
    assert len({row["setting"] for row in table}) == 12
    assert 0 < sum(row["pruned"] for row in table) <= 8
    assert not any("gamma" in row["setting"] for row in table)


@pytest.mark.parametrize("algo", ALGOS)
def test_every_learner_declares_ranges_that_it_accepts(algo):
    for end in (0, -1):
        values = {key: span[end] for key, span in ALGOS[algo].ranges.items()}
        assert vars(parse(ALGOS[algo].settings, values, "algo.")).items() >= values.items()


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ("--grid lr", "KEY=A,B"),
        ("--grid seed=1,2", "--seeds"),
        ("--grid lr=0.1,fast", "--algo.lr cannot be"),
        ("--algo ppo dqn --grid clip=0.1,0.2", "no setting --algo.clip"),
        ("--grid lr=1,2 --trials 3", "both --grid and --trials"),
        ("--grid " + " ".join(f"key{i}=1,2,3,4,5,6,7,8" for i in range(20)), "over 100,000 runs"),
        ("--seeds 60000 --grid lr=0.1,0.2", "over 100,000 runs"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_runs(cli, words, cure):
    result = cli("sweep", "cartpole", *words.split())
    assert (result.status, cure in result.err, Path("runs").exists()) == (2, True, False)


def test_a_version_1_journal_is_taken_up(cli):
    Path("out").mkdir()
    verdict = '{"status": "finished", "score": 7.0, "curve": [1.0, null], "error": ""}'
    job_log = f'{{"version": 1, "asked": {{}}, "done": {{"01-ppo-seed0": {verdict}}}}}'
    Path("out/sweep.json").write_text(job_log)
    assert (
        cli("sweep", "cartpole", "--seeds", 1, "--out", "out", "--json").json["settings"][0]["iqm"]
        == 7
    )


MINE = ["sweep", "mine.py:Mine", "--algo", "qtable", "--steps", 32, "--seeds", 1, "--out", "out"]
MINE += ["--game.workers", 0, "--json"]


@pytest.fixture
def _mine(monkeypatch):
    monkeypatch.setattr(sweep, "open_executor", lambda *_, **__: InlineExecutor())
    Path("mine.py").write_text(
        "import gymnasium as gym\n"
        "class Mine(gym.Env):\n"
        "    observation_space = action_space = gym.spaces.Discrete(2)\n"
        "    def reset(self, seed=None, options=None): return 0, {}\n"
        "    def step(self, action): return 0, PRIZE, True, False, {}\n"
        "PRIZE = 1\n"
    )


@pytest.mark.usefixtures("_mine")
def test_results_of_an_edited_game_are_kept_but_not_reused(cli):
    assert cli(*MINE).json["settings"][0]["iqm"] == 1
    assert "seed0" not in cli(*MINE).err
    Path("mine.py").write_text(Path("mine.py").read_text() + "PRIZE = 2\n")
    again = cli(*MINE)
    assert (again.json["settings"][0]["iqm"], "mine.py changed" in again.err) == (2, True)
    earlier = json.loads(Path("out/earlier-1/sweep.json").read_text())["done"]
    assert earlier["01-qtable-seed0"]["score"] == 1
    assert Path("out/earlier-1/01-qtable-seed0/agent.safetensors").exists()


@pytest.mark.usefixtures("_mine")
def test_a_run_that_met_a_full_disk_is_tried_again(cli, monkeypatch):
    def full(path, data, write=Path.write_bytes):
        if "safetensors" in path.name:
            raise OSError(28, "No space left on device")
        return write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        assert "No space left" in cli(*MINE).json["settings"][0]["error"]
    assert cli(*MINE).json["settings"][0]["scores"] == [1]


@pytest.mark.usefixtures("_mine")
def test_a_run_whose_worker_was_killed_is_tried_again(cli, monkeypatch):
    def killed(*_):
        raise GameError("its process, worker 0, was ended by SIGKILL.")

    with monkeypatch.context() as patch:
        patch.setattr(sweep, "run_trial", killed)
        assert cli(*MINE).status == 1
    assert cli(*MINE).json["settings"][0]["scores"] == [1]


def test_a_result_is_not_recorded_after_an_edit():
    (game := Path("game.py").resolve()).write_text("PRIZE = 1")
    with open_journal(Path("out"), "sweep.json", {}, [game]) as job_log:
        game.write_text("PRIZE = 2")
        with pytest.raises(RunError, match=r"game\.py changed while"):
            job_log.record("first", {})


def test_atari_5_weighs_the_logarithms_of_the_human_normalised_scores():
    of_human = dict.fromkeys(atari_5.WEIGHTS["Atari-5"], 0.99) | {"double_dunk": -3}
    expected = {"Atari-5": 100**0.8974 - 1, "Atari-3": 100**0.9854 - 1}
    assert atari_5.estimates(of_human) == pytest.approx(expected)
