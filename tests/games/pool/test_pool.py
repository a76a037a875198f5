import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

import playfield
from playfield.core.errors import BadInputError
from playfield.games.build import choose_workers, inspect_game
from playfield.games.config import GameConfig
from playfield.games.names import look_up
from tests import probes
from tests.helpers import PROBES, for_training, obs, reset, ruled, same_steps, step


@pytest.mark.parametrize("name", ["CartPole-v1", "cartpole", "breakout"])
def test_workers_do_not_change_play_and_a_state_moves_between_pools(name):
    moves = np.random.default_rng(0).integers(2, size=(80, 5))
    settings = {"sticky": 0.2, "noops": 3, "max_steps": 30}
    with (
        for_training(name, 5, 0, **settings) as here,
        for_training(name, 5, 2, **settings) as two,
        for_training(name, 5, 3, **settings) as three,
    ):
        assert same_steps(here.start(), two.start())
        assert all(same_steps(step(here, move), step(two, move)) for move in moves[:40])
        three.restore(two.state())
        assert all(same_steps(step(here, move), step(three, move)) for move in moves[40:])


def test_resetting_one_copy_leaves_the_other_alone():
    with ruled(probes.Counter, 2, workers=2) as game:
        reset(game)
        step(game)
        now = reset(game, which=[False, True])
        assert (obs(now, 0).item(), obs(now, 1).item(), now.fresh.tolist()) == (1, 0, [False, True])


def test_cheap_games_stay_here_and_costly_or_foreign_ones_go_to_workers():
    def workers(name):
        game_config = GameConfig(look_up(name))
        return choose_workers(game_config, inspect_game(game_config), 16, 2)

    assert [workers(name) for name in ("cartpole", "pong", f"{PROBES}:Counter")] == [0, 2, 2]


def test_workers_have_no_torch_no_window_and_no_named_memory():
    class Reporter(probes.Counter):
        def observe(self):
            print("chatter on standard output")
            return np.array([os.environ.get("SDL_VIDEODRIVER") == "offscreen"], np.float32)

    with ruled("pong", 2, workers=1) as atari, ruled(Reporter, workers=1) as own:
        reset(atari)
        assert obs(reset(own)).item() == 1
        for worker in psutil.Process().children():
            mapped = [region.path for region in worker.memory_maps()]
            assert not [path for path in mapped if "torch" in path or path.startswith("/dev/shm")]


def test_shared_memory_that_cannot_be_had_is_refused_by_name(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", full)
    with pytest.raises(BadInputError, match=r"shared memory.*--game.copies"):
        ruled("cartpole", workers=1)


@pytest.mark.slow
def test_an_unguarded_script_with_its_own_game_class_runs_once(tmp_path):
    (tmp_path / "script.py").write_text(
        "import gymnasium, playfield\n"
        "class Mine(gymnasium.Wrapper):\n"
        "    def __init__(self): super().__init__(gymnasium.make('CartPole-v1'))\n"
        "print(playfield.train(Mine, steps=100).status)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    assert done.stdout == "finished\n"


def test_a_game_that_cannot_be_sent_to_a_worker_is_played_here_unless_told_otherwise(warnings):
    with Path("log").open("w") as handle:
        game = partial(lambda _: probes.Counter(), handle)
        assert playfield.evaluate("random", game, episodes=1).scores == [3]
        assert "played in this process" in warnings()
        with pytest.raises(BadInputError, match="inside its factory"):
            playfield.evaluate("random", game, game_settings={"workers": 1})


def test_workers_outlive_the_thread_that_started_them():
    with ThreadPoolExecutor(1) as thread:
        game = thread.submit(ruled, probes.Counter, workers=1).result()
    with game:
        reset(game)
        assert [obs(step(game)).item() for _ in range(2)] == [1, 2]
