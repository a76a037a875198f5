"""Real key and mouse events, in a real window under Xvfb."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab

import playfield
from tests.helpers import REPOSITORY, frames_of, quick_train, rows, start, wait_until


@pytest.fixture(autouse=True)
def _display(_in_a_new_folder_and_leaving_no_process, monkeypatch):
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        "1280x800x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        monkeypatch.delenv("SDL_VIDEODRIVER", raising=False)
        yield
        server.terminate()


def xdotool(*words):
    return subprocess.run(
        ["xdotool", *map(str, words)], capture_output=True, text=True
    ).stdout.strip()


def screen():
    return np.array(ImageGrab.grab(xdisplay=os.environ["DISPLAY"]))


@contextmanager
def window_of(*words):
    """Gives the window, which is at the top left, and a dict that gets the command's result."""
    result = {}
    with start(*words, "--json") as process:
        try:
            wait_until(lambda: screen().max() > 200 or process.poll() is not None)
            assert process.poll() is None, process.stderr.read()
            window = xdotool("getwindowfocus")
            xdotool(
                "windowmove", window, 0, 0, "windowfocus", "--sync", window, "mousemove", 20, 20
            )
            yield window, result
            xdotool("key", "Escape")
            result.update(json.loads(process.communicate(timeout=60)[0]))
        finally:
            process.kill()
    assert process.returncode == 0


def settled():
    """The screen, once it has stopped changing."""
    seen = [screen()]
    wait_until(lambda: seen.append(screen()) or (len(seen) > 8 and (seen[-8] == seen[-1]).all()))
    return seen[-1]


def paddle():
    """The rows of the player's green paddle, below the score."""
    return np.flatnonzero((screen()[100:, :660] == (92, 186, 92)).all(axis=2).any(axis=1))


def test_the_keys_move_the_pong_paddle_and_the_log_replays():
    with window_of("play", "pong") as (_, result):
        xdotool("keydown", "Up")
        wait_until(lambda: 0 < paddle().max(initial=0) < 60)
        xdotool("keyup", "Up", "keydown", "Left")
        wait_until(lambda: paddle().max(initial=0) > 400)
        xdotool("keyup", "Left")
    (moves,) = json.loads(Path(result["log"]).read_text())["games"][0]["moves"]
    assert {2, 3} <= {move for (move,) in moves} <= {0, 2, 3}
    playfield.watch(result["log"], video="me.mp4")
    assert len(frames_of("me.mp4")) == len(moves) + 1


def test_connect_four_is_played_by_mouse_against_an_agent():
    Path("left.py").write_text("def act(obs, facts):\n    return facts.legal[0]\n")

    def discs(colour):
        return round((screen()[:, :660] == colour).all(axis=2).sum() / 3900)

    with window_of("play", "connect-four", "--against", "left.py") as (_, result):
        for count in range(4):
            wait_until(lambda count=count: discs((250, 204, 21)) == count)
            xdotool("mousemove", 600, 300, "click", 1)
        wait_until(lambda: list(Path("runs").glob("*.json")))
    assert result["scores"] == [1]
    assert json.loads(Path(result["log"]).read_text())["games"][0]["moves"] == [
        [[6]] * 4,
        [[0]] * 3,
    ]
    assert playfield.evaluate(result["log"]).scores == [1]


def test_a_real_time_game_waits_for_the_first_of_the_users_own_keys():
    words = "play", f"{REPOSITORY}/examples/catch.py:Catch", "--keys", "left=-1", "none=0"
    with window_of(*words, "--log", "me.json"):
        settled()
        assert not Path("me.json").exists()
        xdotool("key", "Left")
        wait_until(Path("me.json").exists)
    (game,) = json.loads(Path("me.json").read_text())["games"]
    assert game["moves"] == [[[0], *[[1]] * 6]]


def test_each_press_in_teach_is_one_signal_and_quitting_saves():
    with window_of("teach", "cartpole", "--out", "run") as (_, result):
        xdotool(
            "sleep",
            1,
            "keydown",
            "Up",
            "sleep",
            1,
            "keyup",
            "Up",
            "key",
            "Down",
            "Down",
            "sleep",
            1,
        )
    assert (result["status"], result["coach"]) == ("stopped", "person")
    assert [(row["signal"], row["coach"]) for row in rows("run/feedback.csv")] == [
        ("1", "person"),
        *[("-1", "person")] * 2,
    ]
    assert playfield.load("run").steps == result["steps"] > 0


def test_watch_pauses_steps_resizes_and_follows_a_run():
    run = quick_train("ice-lake", out="run").path
    with window_of("watch", run, "--follow", "--game.max-steps", 60) as (window, result):
        xdotool("key", "p")
        paused = settled()
        xdotool("key", *["n"] * 3)
        wait_until(lambda: (screen() != paused).any())
        xdotool("windowsize", window, 1200, 760)
        wait_until(lambda: screen()[750, 1190].any())
        shutil.copy(quick_train("ice-lake", out="later", seed=1).path / "agent.safetensors", "new")
        Path("new").replace(run / "agent.safetensors")
        xdotool("key", "p", "equal", "equal", "equal", "sleep", 4)
    scores = result["results"][0]["scores"]
    later = playfield.evaluate("later", episodes=len(scores), game_settings={"max_steps": 60})
    assert scores[-1] == later.scores[-1]
