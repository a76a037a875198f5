"""Dask and torchrun, all on 127.0.0.1."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import playfield
from playfield.core import limits
from playfield.runs.store.checkpoints import Checkpoints
from tests.helpers import assert_same_runs, free_port, rows, torchrun, wait_until

DASK = Path(sys.executable).with_name("dask")
LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    """Its address and its two workers, which work in a folder of their own."""
    address, elsewhere = f"tcp://127.0.0.1:{(port := free_port())}", tmp_path / "elsewhere"
    elsewhere.mkdir()
    worker = [DASK, "worker", address, "--nthreads", "1", "--no-nanny", *LOCAL]
    commands = [[DASK, "scheduler", "--port", str(port), *LOCAL], worker, worker]
    with Path("dask.log").open("w") as log:
        processes = [subprocess.Popen(words, cwd=elsewhere, stderr=log) for words in commands]
    wait_until(lambda: Path("dask.log").read_text().count("Registered to") == 2)
    yield address, processes[1:]
    for process in processes:
        process.kill()
        process.wait()


def test_a_cluster_gives_the_same_results_even_if_a_worker_is_killed(cluster, cli):
    address, workers = cluster

    def kill_one(now):
        if now.episodes > 100:
            workers[0].kill()

    settings = {"game_settings": {"copies": 8}, "algo_settings": {"population": 64}}
    options = {"steps": 10_000, "seed": 0, **settings}
    playfield.train("cartpole", "es", out="there", cluster=address, callback=kill_one, **options)
    assert_same_runs(
        "there", playfield.train("cartpole", "es", out="here", cores=1, **options).path
    )
    assert address not in Path("there/config.toml").read_text()
    assert cli("eval", "here", "--cluster", address).out == cli("eval", "here").out
    sweep = ["sweep", "FrozenLake-v1", "--algo", "qtable", "--steps", 2000, "--seeds", 2]
    assert cli(*sweep, "--out", "a", "--cluster", address).out == cli(*sweep, "--out", "b").out
    assert playfield.load("a/01-qtable-seed1").steps >= 2000


def test_an_unreachable_cluster_is_a_clear_error(cli, monkeypatch):
    monkeypatch.setattr(limits, "CLUSTER_SECONDS", 1)
    result = cli("train", "cartpole", "--algo", "es", "--cluster", f"tcp://127.0.0.1:{free_port()}")
    assert (result.status, "dask scheduler" in result.err, Path("runs").exists()) == (
        2,
        True,
        False,
    )
    assert "torchrun" in cli("train", "cartpole", "--cluster", "tcp://127.0.0.1:1").err


SCRIPT = """
import atexit
from pathlib import Path

import playfield

@atexit.register
def name_the_threads():
    print([name.read_text() for name in Path("/proc/self/task").glob("*/comm")])

def halfway(now):
    return now.steps < 2000

options = dict(seed=0, checkpoint_seconds=1, game_settings={"copies": 16})
for out, callback in (("whole", None), ("broken", halfway)):
    playfield.train("CartPole-v1", steps=5000, out=out, callback=callback, **options)
"""


def test_two_ranks_share_their_weights_and_resume_exactly(cli):
    Path("script.py").write_text(SCRIPT)
    with torchrun("script.py") as process:
        assert "gloo" not in process.stdout.read(), "its threads can abort a process as it exits"
        assert process.wait() == 0
    assert "under torchrun with 2 ranks" in cli("resume", "broken").err
    with torchrun("-m", "playfield", "resume", "broken", "--json") as process:
        assert json.loads(process.stdout.read())["status"] == "finished"
    assert_same_runs("broken", "whole")
    first, second = Checkpoints(Path("whole")).latest()[1]["learner"]["ranks"]
    ours, theirs = (rank["loop"]["network"]["weights"] for rank in (first, second))
    assert all((ours[name] == array).all() for name, array in theirs.items())
    assert (first["loop"]["runner"]["obs"]["obs"] != second["loop"]["runner"]["obs"]["obs"]).any()
    assert {int(row["copy"]) for row in rows("whole/episodes.csv")} == set(range(32))
    assert not psutil.Process().children()


@pytest.mark.slow
def test_two_ranks_solve_cartpole():
    words = ["train", "CartPole-v1", "--seed", "0", "--game.copies", "16", "--out", "run"]
    with torchrun("-m", "playfield", *words) as process:
        assert process.wait() == 0
    assert playfield.evaluate("run").mean >= 475
