import ast
import csv
import os
import runpy
import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import av
import numpy as np

import playfield
from playfield.api.games import plain_game_config
from playfield.core.policy import Sight
from playfield.core.spaces import ROOT
from playfield.games.build import inspect_game, open_for_training, open_game
from playfield.games.names import look_up
from playfield.policies.agent_file import AgentFile
from playfield.runs.config.resolve import make_game_config

PROBES = Path(__file__).with_name("probes.py")
REPOSITORY = PROBES.parents[1]
PLAYFIELD = [sys.executable, "-m", "playfield"]
HERE = {"workers": 0}


def quick_train(game, steps=256, *, game_settings=None, algo_settings=None, **options):
    """A few small updates, in this process."""
    return playfield.train(
        game,
        steps=steps,
        game_settings={"copies": 4, **HERE, **(game_settings or {})},
        algo_settings={"rollout": 16, "epochs": 1, **(algo_settings or {})},
        **{"seed": 0, "cores": 1, "evaluate": False, **options},
    )


def ruled(game, copies=1, workers=0, levels=(), **settings):
    """A game with its rules only."""
    game_config = plain_game_config(look_up(game), HERE | settings, levels)
    return open_game(game_config, inspect_game(game_config), copies, workers)


def for_training(game, copies=1, workers=0, levels=(), seed=0, **settings):
    """A game as a learner meets it, with no preset."""
    game_config = make_game_config(look_up(game), {"copies": copies, **HERE, **settings}, levels)
    game_info = inspect_game(game_config)
    vector = replace(game_config.settings.vector, copies=copies)
    game_config = replace(game_config, settings=replace(game_config.settings, vector=vector))
    return open_for_training(game_config, game_info, seed, workers)


def everyone(game):
    return np.ones(game.spec.copies, bool)


def reset(game, seed=0, which=None, level=0):
    copies = game.spec.copies
    which = everyone(game) if which is None else np.array(which)
    return game.reset(
        which, np.arange(seed, seed + copies, dtype=np.uint64), np.full(copies, level)
    )


def step(game, action=0, active=None):
    shape = (game.spec.copies, 1, game.spec.actions.width)
    actions = np.broadcast_to(np.asarray(action).reshape(-1, 1, 1), shape).copy()
    return game.step(actions, everyone(game) if active is None else np.array(active))


def obs(now, copy=0):
    return now.obs[ROOT][copy, 0]


def rewards(game, actions):
    return [float(step(game, action).reward[0, 0, 0]) for action in actions]


def same_steps(a, b):
    return all(np.array_equal(x, y) for (_, x), (_, y) in zip(a.arrays(), b.arrays(), strict=True))


def rows(path, without=()):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return [
            {key: value for key, value in row.items() if not any(word in key for word in without)}
            for row in csv.DictReader(file)
        ]


def frames_of(path):
    with av.open(path) as video:
        return [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]


def weights(path):
    path = Path(path)
    return AgentFile.read(path / "agent.safetensors" if path.is_dir() else path).policy["weights"]


def assert_same_runs(first, second):
    first, second = Path(first), Path(second)
    assert (first / "agent.safetensors").read_bytes() == (second / "agent.safetensors").read_bytes()
    for log in ("episodes.csv", "metrics.csv"):
        assert rows(first / log, ["second"]) == rows(second / log, ["second"])


def start(*words):
    words += ("--no-evaluate",) * (words[0] == "train")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*PLAYFIELD, *map(str, words)], text=True, **pipes)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def torchrun(*words):
    place = ["--master-addr", "127.0.0.1", "--master-port", str(free_port())]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2", *place]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    return subprocess.Popen([*launch, *words], env=environment, stdout=subprocess.PIPE, text=True)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def has_trained(run):
    return any(int(path.stem) for path in Path(run).glob("checkpoints/*.safetensors"))


def extras_of(run, observation, **options):
    """What lay behind an agent's choice for one observation."""
    agent = playfield.load(run, **options)
    sight = Sight(
        obs={ROOT: np.array([observation])},
        legal=None,
        fresh=np.ones(1, bool),
        playing=np.ones(1, bool),
        reward=np.zeros(1),
        seat=np.zeros(1, int),
        random=agent._random,
    )
    return {name: x[0] for name, x in agent._policy.act(sight, agent._memory).extras.items()}


def example(name, run_name=None):
    return runpy.run_path(str(REPOSITORY / "examples" / name), run_name=run_name)


def packages_imported_by(path):
    nodes = list(ast.walk(ast.parse(Path(path).read_text())))
    imported = {n.names[0].name for n in nodes if isinstance(n, ast.Import)}
    imported |= {n.module for n in nodes if isinstance(n, ast.ImportFrom)}
    return imported - sys.stdlib_module_names
