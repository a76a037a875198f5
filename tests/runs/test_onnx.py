import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import playfield
from tests.helpers import REPOSITORY

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime


@pytest.mark.parametrize(
    ("game", "algo", "view", "network"),
    [
        ("pong", "ppo", {}, {}),
        ("CartPole-v1", "ppo", {"previous": True, "history": 2}, {"memory": "lstm"}),
        ("Taxi-v4", "ppo", {}, {}),
        ("Pendulum-v1", "ppo", {"stack": 2}, {}),
        pytest.param("runner", "rainbow", {}, {"learn_after": 200}, marks=pytest.mark.slow),
    ],
)
def test_an_export_chooses_as_its_agent_does_for_any_batch(cli, game, algo, view, network):
    network |= {"greedy": True} if algo == "ppo" else {}
    settings = {"game_settings": {"copies": 4, **view}, "algo_settings": network}
    run = playfield.train(game, algo, steps=512, seed=0, cores=1, **settings).path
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
