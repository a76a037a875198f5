import io
import json
import os
import pty
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pygame
import pytest
from gymnasium.spaces import Discrete
from PIL import Image

import playfield
from playfield.core.game import GameSpec
from playfield.ui.boards import Board
from playfield.ui.terminal import with_coordinates
from playfield.ui.viewer import action_name
from playfield.ui.window import Panel, Window
from tests.helpers import PLAYFIELD, frames_of, quick_train


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ("watch random --game pong", "--video"),
        ("play pong", "in the terminal"),
        ("teach cartpole", "--coach"),
        ("play Pendulum-v1", "no keyboard can give"),
        ("train cartpole --algo tamer", "playfield teach"),
    ],
)
def test_with_no_display_it_says_what_to_do(cli, words, cure, monkeypatch):
    monkeypatch.delenv("SDL_VIDEODRIVER", raising=False)
    result = cli(*words.split())
    assert (result.status, cure in result.err, Path("runs").exists()) == (2, True, False)


def test_a_terminal_game_asks_again_after_a_typo(monkeypatch):
    monkeypatch.delenv("SDL_VIDEODRIVER", raising=False)
    Path("first.py").write_text("def act(obs, facts):\n    return facts.legal[0]\n")
    ours, theirs = pty.openpty()
    words = ["play", "tictactoe", "--against", "first.py", "--log", "log.json"]
    with subprocess.Popen(
        [*PLAYFIELD, *words], stdin=theirs, stdout=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        shown = ""
        for asked, line in enumerate(["five", "7", "7", "", "8", "9", "q"]):
            while shown.count("Your move") <= asked:
                shown += os.read(ours, 4096).decode()
            os.write(ours, f"{line}\n".encode())
        assert process.wait(60) == 0
    os.close(ours)
    assert shown.count("That is not a move") == 3
    assert " O O 3\r\n 4 5 6\r\n X X X\r\nYou win." in shown
    assert "Your move as O" in shown
    assert playfield.evaluate("log.json").scores == [1]


def test_a_version_1_log_replays_and_a_damaged_one_is_refused(cli):
    game = {"seat": 0, "moves": [[[0], [1], [2]], [[3], [4]]], "score": 1, "finished": True}
    log = {
        "version": 1,
        "game": "tictactoe",
        "rules": {},
        "levels": [],
        "seed": 0,
        "against": [],
        "games": [game],
    }
    Path("LOG.JSON").write_text(json.dumps(log), "utf-8-sig")
    assert playfield.watch("LOG.JSON", video="log.gif").scores == [1]
    game["moves"][0][1] = [99]
    Path("bad.json").write_text(json.dumps(log))
    assert "not an action" in cli("eval", "bad.json").err


def test_frames_are_numbered_and_never_overwritten(cli):
    words = ["watch", "random", "--game", "cartpole", "--frames", "out", "--game.max-steps", 3]
    assert cli(*words).status == 0
    assert sorted(path.name for path in Path("out").iterdir()) == [
        f"00000{i}.png" for i in range(4)
    ]
    assert np.array(Image.open("out/000003.png")).std() > 0
    assert cli(*words).status == 2


def test_training_films_every_nth_game():
    run = quick_train("cartpole", 192, record_every=16, game_settings={"max_steps": 4}).path
    videos = sorted((run / "videos").iterdir())
    assert [video.name for video in videos] == [f"game-000000{n}.mp4" for n in (16, 32, 48)]
    assert len(frames_of(videos[0])) == 5


def test_a_script_can_read_the_screen_the_ram_and_the_lives():
    Path("mine.py").write_text(
        "def act(obs, facts):\n"
        "    assert (facts.screen.shape, obs.shape, facts.lives) == ((210, 160, 3), (128,), 5)\n"
        "    assert (facts.ram == obs).all()\n"
        "    return 0\n"
    )
    settings = {"max_steps": 5, "observation": "ram", "workers": 2}
    assert (
        playfield.evaluate("mine.py", "breakout", episodes=3, game_settings=settings).lengths
        == [5] * 3
    )


def test_the_terminal_says_which_games_it_can_show(cli):
    assert "a game that renders text" in cli("play", "cartpole", "--terminal").err


def test_any_game_that_renders_text_is_played_in_the_terminal_and_can_be_cloned(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("2\n2\n3\n2\n3\n3\n"))
    game = "FrozenLake-v1", "--game.arg", "is_slippery=false"
    played = cli("play", *game, "--terminal", "--episodes", 1, "--log", "me.json")
    assert "Legal moves: 1:LEFT  2:DOWN  3:RIGHT  4:UP" in played.err
    assert "You scored 1." in played.err
    words = "--algo", "clone", "--demos", "me.json", "--steps", 2000, "--seed", 0, "--out", "run"
    assert cli("train", *game, *words).status == 0
    assert playfield.evaluate("run", episodes=1).mean == 1


def test_a_board_gets_coordinates():
    text = with_coordinates("\n".join([". . X ."] * 4), Board(4, 4))
    assert text.splitlines()[:2] == ["   a b c d", " 1 . . X ."]


@pytest.mark.parametrize(
    ("keys", "cure"),
    [("left", "KEY=ACTION"), ("p=0", "pauses"), ("lfet=0", "has no key"), ("a=2", "cannot give")],
)
def test_keys_that_cannot_work_are_refused(cli, keys, cure):
    assert cure in cli("play", "cartpole", "--keys", keys).err


def test_a_move_is_shown_as_it_was_typed():
    spec = GameSpec(name="", observation_space=Discrete(1), action_space=Discrete(200, start=5))
    assert action_name(spec, np.array([8]), typed=True) == "9"
    assert action_name(spec, np.array([118])) == "123"


def test_the_window_needs_nothing_that_mainline_pygame_lacks(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.delattr(pygame, "Window")
    with closing(Window("test")) as window:
        window.draw(np.full((9, 9, 3), 200, np.uint8), Panel({"score": "1"}))
        assert pygame.display.get_surface().get_at((300, 300))[:3] == (200, 200, 200)
