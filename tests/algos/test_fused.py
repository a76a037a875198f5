"""The compiled update against autograd's."""

from dataclasses import make_dataclass

import numpy as np
import pytest
import torch

from playfield.algos.common.compiled_optimiser import CompiledOptimiser
from playfield.algos.common.optimiser import Optimiser
from playfield.algos.ppo import kernels
from playfield.core.settings import supports
from tests import probes
from tests.helpers import assert_same_runs, quick_train, rows

PLAIN = {
    "activation": "relu",
    "shared": True,
    "layer_norm": False,
    "hidden": "8,5",
    "optimiser": "adam",
    "epochs": 3,
}


def train(game, out, **algo_settings):
    settings = PLAIN | {"minibatch": 32, "overlap": False, "clip": 0.05} | algo_settings
    as_list = {"defaults": "quick-list"} if game is probes.NestedQuiz else {}
    return quick_train(game, 128, out=out, algo_settings=settings, **as_list).path


class MaskedNumbers(probes.Counter):
    action_space = probes.spaces.Discrete(3)

    def action_masks(self):
        return np.array([True, False, True])


@pytest.mark.parametrize(
    ("game", "network"),
    [
        ("cartpole", {}),
        (MaskedNumbers, {"layer_norm": True, "hidden": "32,16"}),
        ("Pendulum-v1", {"layer_norm": True, "shared": False, "minibatch": 33}),
        (probes.MixedQuiz, {"shared": False}),
        (probes.NestedQuiz, {"layer_norm": True}),
    ],
)
def test_its_gradients_are_autograds(game, network, monkeypatch):
    gradients, calls, real = [], [], kernels.loss_gradient
    monkeypatch.setattr(kernels, "loss_gradient", lambda *a: calls.append(1) or real(*a))

    def note_and_wander(optimiser, gradient_of, rate):
        """The same way in both runs, and far enough for the clip to matter."""
        rng = np.random.default_rng(len(gradients) % 12)
        gradients.append(torch.cat([gradient_of[p].flatten() for p in optimiser.parameters]))
        for parameter in optimiser.parameters:
            parameter.detach().add_(torch.tensor(rng.normal(0, 0.05, parameter.shape)))

    def unpadded(optimiser, gradient_of, rate):
        exact = {p: torch.tensor(x[..., : p.shape[-1]]) for p, x in gradient_of.items()}
        note_and_wander(optimiser, exact, rate)

    monkeypatch.setattr(Optimiser, "apply_gradients", note_and_wander)
    monkeypatch.setattr(CompiledOptimiser, "apply_arrays", unpadded)
    fused, usual = (train(game, f"run-{on}", fused=on, **network) for on in (True, False))
    assert len(calls) == 12
    torch.testing.assert_close(gradients[:12], gradients[12:], atol=1e-4, rtol=1e-3)
    assert float(rows(fused / "metrics.csv")[-1]["clipped"]) > 0
    for name in ("policy_loss", "value_loss", "entropy", "kl"):
        ours, theirs = (float(rows(run / "metrics.csv")[-1][name]) for run in (fused, usual))
        assert ours == pytest.approx(theirs, abs=1e-3)


def test_a_network_that_it_does_not_cover_gets_autograd():
    runs = (train("cartpole", f"run-{fused}", fused=fused, kl_weight=1) for fused in (1, 0))
    assert_same_runs(*runs)


def test_a_setting_that_a_fast_path_has_not_heard_of_turns_it_off():
    kind = make_dataclass("Settings", [("old", int, 0), ("new", int, 0)])
    assert supports(kind(old=5), kind, ["old"], new=0)
    assert not supports(kind(new=1), kind, ["old"], new=0)
    assert not supports(kind(), kind, ["old"])
