import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import playfield
from playfield.export.onnx import is_export
from playfield.policies.agent_file import AgentFile
from tests.helpers import REPOSITORY, quick_train

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


def set_rule(run, **rule):
    file = AgentFile.read(path := run / "agent.safetensors")
    replace(file, policy=file.policy | rule).write(path)


@pytest.mark.parametrize(
    ("game", "algo", "view", "network"),
    [
        ("pong", "ppo", {}, {}),
        ("CartPole-v1", "ppo", {"previous": True, "history": 2}, {"memory": "lstm"}),
        ("Taxi-v4", "ppo", {}, {}),
        ("Hopper-v5", "ppo", {"stack": 2}, {}),
        ("Pendulum-v1", "sac", {}, {"learn_after": 200}),
        pytest.param("runner", "rainbow", {}, {"learn_after": 200}, marks=pytest.mark.slow),
    ],
)
def test_an_export_chooses_as_its_agent_does_for_any_batch(cli, game, algo, view, network):
    network |= {"greedy": True} if algo == "ppo" else {}
    settings = {"game_settings": {"copies": 4, **view}, "algo_settings": network}
    run = playfield.train(game, algo, steps=512, seed=0, cores=1, **settings).path
    set_rule(run, greedy=True)
    assert cli("export", run, "--format", "onnx", "--out", "a.onnx").status == 0
    assert sorted(path.name for path in Path().iterdir()) == ["a.onnx", "runs"]
    assert bytes(REPOSITORY) not in Path("a.onnx").read_bytes()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, agent = onnxruntime.InferenceSession("a.onnx", options), playfield.load(run)
    shapes = {given.name: given.shape for given in session.get_inputs()}
    env, over, chosen = (
        playfield.make_gymnasium(game, game_settings={"max_steps": 300}),
        True,
        set(),
    )
    for step in range(1000):
        if over:
            (obs, info), reward, memory = (
                env.reset(seed=step),
                0,
                np.zeros(shapes["memory"][1], np.float32),
            )
            agent.reset()
        row = {
            "obs": obs,
            "memory": memory,
            "reward": np.float32(reward),
            "legal": np.bool_(info.get("action_mask")),
        }
        batch = {name: np.stack([row[name]] * (1 + step % 3)) for name in shapes}
        action, memory = (output[-1] for output in session.run(["action", "next_memory"], batch))
        assert action == pytest.approx(
            agent.act(obs, info.get("action_mask"), reward=reward), abs=1e-4
        )
        chosen.add(action.tobytes())
        mask = {"mask": info["action_mask"]} if "legal" in shapes else {}
        env.action_space.seed(step)
        obs, reward, *ends, info = env.step(env.action_space.sample(**mask))
        over = any(ends)
    assert len(chosen) > 1
    if game == "Taxi-v4":
        example = [
            sys.executable,
            "-X",
            "importtime",
            REPOSITORY / "examples/play_onnx.py",
            "a.onnx",
        ]
        played = subprocess.run(example, capture_output=True, text=True, check=True)
        assert played.stdout.startswith("Score: ")
        assert not any(f" {name}\n" in played.stderr for name in ("torch", "playfield"))


class Picky(gym.Env):
    """Pays for action 0, and never allows action 2."""

    observation_space, action_space = gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(4)
    legal = np.array([True, True, False, True])

    def reset(self, seed=None, options=None):
        return np.ones(1, np.float32), {"action_mask": self.legal}

    def step(self, action):
        return self.reset()[0], float(action == 0), True, False, self.reset()[1]


class Dial(Picky):
    action_space = gym.spaces.Tuple([gym.spaces.Discrete(3), gym.spaces.Box(-9, 9, (1,))])

    def reset(self, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        return super().step(action[0])


@pytest.mark.parametrize(
    ("game", "algo", "rule"),
    [
        (Picky, "ppo", {"temperature": 2.0}),
        (Dial, "ppo", {"temperature": 0.25}),
        (Picky, "pqn", {"exploring": 0.3}),
    ],
)
def test_an_export_samples_and_explores_as_its_agent_does(cli, game, algo, rule):
    run = quick_train(game, algo=algo).path
    set_rule(run, greedy=False, **rule)
    assert cli("export", run, "--format", "onnx", "--out", "a.onnx").status == 0
    assert is_export(Path("a.onnx").read_bytes())
    onnxruntime.set_seed(0)
    session, agent = onnxruntime.InferenceSession("a.onnx"), playfield.load(run)
    obs, info = game().reset()
    row = {"obs": obs, "memory": np.zeros(1, np.float32)}
    row |= {"legal": info["action_mask"]} if info else {}
    batch = {name: np.stack([value] * 1500) for name, value in row.items()}
    got, again = (session.run(["action"], batch)[0].reshape(1500, -1) for _ in range(2))
    own = np.array(
        [np.hstack([agent.act(obs, row["legal"])] if info else agent.act(obs)) for _ in range(1500)]
    )
    shares = [np.bincount(x[:, 0].astype(int), minlength=4) / 1500 for x in (got, own)]
    assert shares[0] == pytest.approx(shares[1], abs=0.06)
    assert ((shares[0] > 0) == (shares[1] > 0)).all()
    assert got.std(axis=0) == pytest.approx(own.std(axis=0), rel=0.12)
    assert (got != again).any()


def test_an_export_replaces_only_an_export_as_it_was_written(cli):
    for game, form, out in (("cartpole", "onnx", "a.onnx"), ("hungry-geese", "kaggle", "main.py")):
        words = ["export", quick_train(game, 1).path, "--format", form, "--out", out]
        Path(out).write_text("mine")
        assert (cli(*words).status, Path(out).read_text()) == (2, "mine")
    Path(out).unlink()
    assert [cli(*words).status for _ in range(2)] == [0, 0]
    Path(out).write_text(Path(out).read_text().replace("1e-5", "1e-6"))
    assert cli(*words).status == 2


@pytest.mark.parametrize(
    ("algo", "rule"), [("ppo", {"temperature": 50.0}), ("pqn", {"exploring": 1.0})]
)
def test_a_goose_samples_and_explores_too(cli, algo, rule):
    set_rule(run := quick_train("hungry-geese", 1, algo=algo).path, greedy=False, **rule)
    assert cli("export", run, "--format", "kaggle", "--out", "main.py").status == 0
    exec(Path("main.py").read_text(), namespace := {})
    board = {"index": 0, "geese": [[0], [20], [40], [60]], "food": [5, 9], "step": 0}
    assert len({namespace["agent"](board) for _ in range(100)}) >= 3
