import contextlib
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import PLAYFIELD, PROBES, quick_train


def test_train_eval_and_watch_each_name_the_next(cli):
    trained = cli("train", "cartpole", "--steps", "1k", "--json")
    assert " ".join(trained.json) == "run status steps seconds score evaluation verdict route"
    assert trained.json["run"] == "runs/cartpole-ppo-001"
    assert ", seed " in trained.err
    files = {path.name for path in Path(trained.json["run"]).glob("[!.]*")}
    assert files == {
        "config.toml",
        "episodes.csv",
        "metrics.csv",
        "agent.safetensors",
        "checkpoints",
    }
    scored = cli(*trained.err.splitlines()[-1].split()[2:], "--json")
    keys = {"agent", "game", "level", "mean", "ci95", "scores", "lengths", "truncated", "metrics"}
    assert keys <= scored.json["results"][0].keys()
    assert cli(*scored.err.splitlines()[-1].split()[2:]).status == 0
    assert Path("agent.mp4").stat().st_size > 0


def test_eval_takes_several_agents_and_folders_of_them(cli):
    runs = [str(quick_train("billiards").path) for _ in range(2)]
    results = cli("eval", "random", "runs", "--game", "billiards", "--episodes", 3, "--json").json[
        "results"
    ]
    assert [result["agent"] for result in results] == ["random", *runs]
    assert results[0]["metrics"] == {"collisions": -results[0]["mean"]}


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("games", "pong"),
        ("games", "CartPole-v1"),
        ("algos", "ppo"),
        ("presets", "deepmind"),
        ("agents", "random"),
    ],
)
def test_list(cli, kind, name):
    assert name in cli("list", kind, "--json").json["names"]


def test_help_for_a_game_shows_its_own_values(cli):
    text = cli("train", "pong", "--algo", "ppo", "--help").out
    assert "--game.frame-skip 4" in text
    assert "--algo.overlap true" in text


@pytest.mark.parametrize(
    "words", [["--help"], ["list", "algos"], ["train", "--help"], ["eval", "-h"]]
)
def test_help_imports_nothing_heavy(words):
    code = f"import sys; from playfield.cli.main import main; main({words}); print(*sys.modules)"
    loaded = (
        subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1].split()
    )
    assert "playfield.cli.main" in loaded
    assert not {"torch", "numba", "numpy", "gymnasium", "rich"} & set(loaded)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("trian pong", "Did you mean train?"),
        ("train", "Name a game"),
        ("train pnog", "Did you mean pong"),
        ("train CartPole-v9", "CartPole-v1"),
        ("train pong --stpes 5", "Did you mean --steps"),
        ("train pong --gamma 0.9", "--algo.gamma"),
        ("train pong --algo pop", "ppo"),
        ("train pong --algo.gama 0.9", "Did you mean gamma"),
        ("train pong --game.stiky 0.2", "Did you mean sticky"),
        ("train pong --preset deepmnd", "Did you mean deepmind"),
        ("train pong --algo.memory lsmt", "Did you mean lstm"),
        ("train pong --algo.gamma 1.5", "from 0 to 1"),
        ("train pong --game.copies 0", "from 1 to"),
        ("train pong --steps 5 --episodes 5", "just one"),
        ("train pong --game.copies 900k", "GB of memory"),
        ("train cartpole --algo.hidden 65536,65536,65536", "Lower --algo.hidden"),
        ("train pong --device mps", "--device cpu"),
        ("train cartpole --game.full-actions", "only for atari"),
        ("train cartpole --game.observation ram", "takes state"),
        ("train cartpole --levels one", "has no levels"),
        ("train cartpole --resume", "needs --out"),
        ("train cartpole --out .", "is not empty"),
        ("train cartpole --out junk.bin", "is a file"),
        ("train cartpole --out junk.bin/run", "Cannot write"),
        ("train cartpole --init junk.bin", "not a usable Playfield agent"),
        ("train cartpole --config junk.bin", "must be TOML"),
        ("train cartpole --config missing.toml", "Cannot read"),
        ("train CartPole-v1 --game.arg colour=red", "does not take that --game.arg"),
        ("train LunarLander-v3 --game.arg gravity=5", "refused its --game.arg"),
        ("train junk.bin", "not a ROM"),
        ("train missing.a26", "no ROM file"),
        ("train missing.py:Game", "no file missing.py"),
        ("train no_such_module:Game", "no module 'no_such_module'"),
        (f"train {PROBES}:Countre", "Did you mean Counter"),
        (f"train {PROBES}:Faulty", "--game.arg KEY=VALUE"),
        (f"train {PROBES}:box", "has no reset"),
        ("resume nowhere", "is not a run"),
        ("eval junk.bin", "not a usable Playfield agent"),
        ("eval rnadom", "Did you mean random"),
        ("eval random", "--game pong"),
        ("eval random --game pong --episodes 0", "from 1 to"),
        ("watch random --game pong", "--video"),
        ("watch random --game pong --video a.avi", ".mp4 or .gif"),
        ("list algoes", "Did you mean algos"),
    ],
)
def test_bad_input_names_cause_and_cure_and_leaves_nothing(cli, tmp_path, words, message):
    (tmp_path / "junk.bin").write_bytes(bytes(range(256)) * 16)
    result = cli(*words.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert len(result.err.splitlines()) <= 3
    assert [path.name for path in tmp_path.iterdir()] == ["junk.bin"]


def test_an_agent_on_the_wrong_game_is_refused(cli):
    result = cli("eval", quick_train("cartpole").path, "--game", "Acrobot-v1")
    assert (result.status, "cannot play Acrobot-v1" in result.err) == (2, True)


def test_a_missing_family_names_its_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "minigrid", None)
    # An id that no earlier test can have registered by importing the package.
    assert '"playfield[minigrid]"' in cli("train", "MiniGrid-Unheard-Of-v0").err
    monkeypatch.setitem(sys.modules, "pygame", None)
    words = ["watch", "random", "--game", "CartPole-v1", "--game.workers", 0, "--video", "a.mp4"]
    assert '"playfield[classic]"' in cli(*words).err


@pytest.mark.slow
def test_a_terminal_gets_a_live_display():
    ours, theirs = pty.openpty()
    words = [*PLAYFIELD, "train", "CartPole-v1", "--steps", "20k"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(words, stderr=theirs, stdout=subprocess.PIPE, env=environment) as process:
        os.close(theirs)
        shown = b""
        # Reading fails once the command has closed its end.
        with os.fdopen(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
        assert b"finished" in process.stdout.read()
    assert all(part in shown for part in (b"\x1b[", b"score", b"/s", b"left"))


def test_an_atari_run_ends_with_its_own_last_word():
    """ALE complains at length about emulators that are still alive when Python exits."""
    words = ["train", "pong", "--steps", "8", "--cores", "1", "--game.copies", "1"]
    done = subprocess.run([*PLAYFIELD, *words], capture_output=True)
    assert done.returncode == 0
    assert b"leaked" not in done.stderr


@pytest.mark.parametrize(
    ("typed", "ours"),
    [
        ("--learning-rate", "--algo.lr"),
        ("--num_envs", "--game.copies"),
        ("--algo.n_steps", "--algo.rollout"),
        ("--total-timesteps", "--steps"),
    ],
)
def test_a_setting_by_its_usual_name_gets_ours(cli, typed, ours):
    assert f"Playfield calls it {ours} " in cli("train", "cartpole", typed, 1).err


def test_match_prints_a_table_by_pair(cli):
    out = cli("match", "tictactoe", "perfect", "random", "--games", 4, "--cores", 1).out
    assert out.split("against")[1].split()[3:5] == ["perfect", "random"]
