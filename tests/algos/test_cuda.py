"""What only a real GPU can show. `stand_in_device.py` checks placement on any machine."""

import numpy as np
import pytest
import torch

import playfield
from playfield.algos.common import cuda_graphs
from tests import probes
from tests.helpers import HERE, weights

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

REPLAY = {"learn_after": 64, "minibatch": 16}


def train(game, algo, steps, settings, **options):
    return playfield.train(
        game,
        algo,
        steps=steps,
        seed=0,
        device="cuda",
        game_settings={"copies": 8, **HERE},
        algo_settings=settings,
        **options,
    )


@pytest.mark.parametrize(
    ("game", "algo", "settings"),
    [
        ("pong", "ppo", {"rollout": 8, "minibatch": 16}),
        (probes.Everything, "ppo", {"rollout": 8, "minibatch": 24, "memory": "lstm"}),
        (probes.MixedQuiz, "ppo", {"rollout": 8, "optimiser": "rmsprop"}),
        ("Pendulum-v1", "sac", REPLAY),
        ("cartpole", "dqn", REPLAY),
        ("cartpole", "rainbow", REPLAY),
        ("cartpole", "pqn", {"rollout": 8}),
        ("tictactoe", "alphazero", {"simulations": 2, "minibatch": 32}),
    ],
)
def test_graphs_learn_what_plain_kernels_do(game, algo, settings, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda x: replays.append(replay(x)))
    graphed = weights(train(game, algo, 768, settings).path)
    assert replays
    monkeypatch.setattr(cuda_graphs, "_WARM_UP_CALLS", 10**9)
    for name, plain in weights(train(game, algo, 768, settings).path).items():
        np.testing.assert_allclose(graphed[name], plain, atol=1e-4, err_msg=name)


def test_a_run_resumes_on_the_other_device_and_its_agent_plays_on_the_cpu():
    run = train(probes.MaskedQuiz, "ppo", 8000, {"memory": "lstm"})
    playfield.resume(run.path, game=probes.MaskedQuiz, steps=10_000, device="cpu")
    playfield.resume(run.path, game=probes.MaskedQuiz, steps=16_000, device="cuda")
    result = playfield.evaluate(run.path, probes.MaskedQuiz, episodes=100, game_settings=HERE)
    assert result.mean >= 0.9


def test_the_users_own_network_may_wait_for_the_gpu():
    class Waiting(torch.nn.Linear):
        def forward(self, x):
            return super().forward(x if x.abs().max() < 100 else x / 100).relu()

    run = train("cartpole", "ppo", 30_000, {"rollout": 32}, network=Waiting(4, 64))
    assert run.score > 50
