"""Runs the main commands as a user would, on whichever system this is, in a non-ASCII folder."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

WINDOWS = sys.platform == "win32"
GAME = """
import gymnasium

class Hearts(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self):
        print("♥")

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, float(action), True, False, {}
"""
PONG = "pong --steps 30k --seed 0 --game.max-steps 300 --checkpoint-seconds 0.5 --no-evaluate"


def start(*words):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(["playfield", *words, "--json"], encoding="utf-8", **pipes)


def run(*words, status=0):
    began = time.monotonic()
    out, err = (process := start(*words)).communicate()
    assert process.returncode == status, (words, err)
    print(f"{time.monotonic() - began:4.0f} s  playfield {' '.join(words)}", flush=True)
    return json.loads(out), err


def wait_for(pattern, process):
    while not any(path.stem.strip("0") for path in Path().glob(pattern)):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.05)


def kill_and_resume():
    _, said = run("train", *PONG.split(), "--out", "whole")
    assert "Playfield's own core" in said, said
    wait_for(
        "broken/checkpoints/*.safetensors",
        process := start("train", *PONG.split(), "--out", "broken"),
    )
    for each in (*psutil.Process(process.pid).children(recursive=True), process):
        each.kill()
    process.communicate()
    _, said = run("resume", "broken")
    assert "Resuming from step" in said, said
    assert (
        Path("broken/agent.safetensors").read_bytes()
        == Path("whole/agent.safetensors").read_bytes()
    )


def score_and_film():
    assert len(run("eval", "whole", "--episodes", "2")[0]["results"][0]["scores"]) == 2
    run("watch", "whole", "--video", "pong é.mp4")
    assert Path("pong é.mp4").stat().st_size > 10_000


def train_while_the_agent_is_read():
    done, opened = threading.Event(), []

    def keep_opening():
        while not done.wait(0.01):
            try:
                with Path("it's 100% & more/agent.safetensors").open("rb"):
                    opened.append(time.sleep(0.2))
            except OSError:
                continue

    Path("hearts.py").write_text(GAME, "utf-8")
    threading.Thread(target=keep_opening, daemon=True).start()
    flags = "--steps", "20k", "--checkpoint-seconds", "0.5", "--out", "it's 100% & more"
    result, said = run("train", "hearts.py:Hearts", *flags)
    done.set()
    assert (result["evaluation"]["mean"], "♥" in said, bool(opened)) == (1, True, True), said
    assert "Warning" not in said, said
    following = said.rpartition("Next: ")[2].strip()
    if not WINDOWS or "'" not in following[-14:]:  # `shell` is cmd.exe, and not PowerShell
        subprocess.run(following, shell=True, check=True, capture_output=True)


def other_learners():
    run("train", "Pendulum-v1", "--algo", "sac", "--steps", "6k", "--no-evaluate")
    run("train", "tictactoe", "--steps", "3k", "--no-evaluate")


def refusals():
    if WINDOWS:
        assert "Unix socket" in run("train", "remote:nowhere", status=2)[1]
        assert "not available" in run("train", "retro:Airstriker-Genesis", status=2)[1]


def interrupt_a_sweep():
    words = ["playfield", "sweep", "cartpole", "--steps", "1e10", "--seeds", "1", "--out", "sweep"]
    group = subprocess.CREATE_NEW_PROCESS_GROUP if WINDOWS else 0
    process = subprocess.Popen(words, creationflags=group, stderr=subprocess.PIPE)
    try:
        wait_for("sweep/*/config.toml", process)
        process.send_signal(signal.CTRL_BREAK_EVENT if WINDOWS else signal.SIGINT)
        assert b"Interrupted" in process.communicate(timeout=30)[1]
    finally:
        process.kill()


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")
    os.chdir(tempfile.mkdtemp(prefix="café ♥ "))
    kill_and_resume()
    score_and_film()
    train_while_the_agent_is_read()
    other_learners()
    refusals()
    for game in sys.argv[1:]:  # any of your own, as /path/FILE.py:NAME
        print(run("train", game, "--steps", "200k")[0]["evaluation"])
    if "WINEPREFIX" not in os.environ:  # Wine cannot send Ctrl-Break
        interrupt_a_sweep()
    print("Every command worked.")
