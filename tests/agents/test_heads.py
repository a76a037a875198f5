import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from playfield.nets.cnn import DCTPool
from playfield.nets.heads import HLGaussHead, PolicyHead, button_mixing
from playfield.nets.settings import NetworkSettings

STICK = list(itertools.product(["", "UP", "DOWN"], ["", "FIRE"]))
NAMES = ["+".join(filter(None, held)) or "NOOP" for held in STICK]


@given(st.lists(st.floats(-9, 9), min_size=4, max_size=4), st.floats(0, 1))
def test_mixing_keeps_a_sum_over_buttons_and_shrinks_the_rest(worths, rest):
    worth = dict(zip(["", "UP", "DOWN", "FIRE"], worths, strict=True))
    sums = np.array([worth[way] + worth[fire] for way, fire in STICK])
    only_together = np.array([1, -1, -1, 1, 0, 0])
    mixed = (sums + only_together) @ button_mixing(NAMES, rest)
    assert mixed == pytest.approx(sums + rest * only_together, abs=1e-4)


def test_mixing_leaves_unrelated_actions_alone():
    assert button_mixing(["NOOP", "UP", "DOWN"], 0.1) == pytest.approx(np.eye(3), abs=1e-6)


@pytest.mark.parametrize("offset", [False, True])
def test_a_moving_centre_erases_a_shared_preference_unless_it_is_offset(offset):
    torch.manual_seed(0)
    head = PolicyHead(8, 3, NetworkSettings(centre=True, centre_offset=offset), [])
    features = 5 + torch.randn(16, 8)
    before = head(features).detach()
    for _ in range(600):
        head(features.clone().requires_grad_())
    after = head(features).detach()
    torch.testing.assert_close(head.centre, features.mean(dim=0), atol=1e-3, rtol=0)
    expected = before if offset else before - before.mean(dim=0) + head.bias.detach()
    torch.testing.assert_close(after, expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("targets", [[0.0], [-0.3], [500.0], [0.0, 0.0, 0.0, 20.0]])
def test_atoms_learn_the_mean_of_their_targets(targets):
    torch.manual_seed(0)
    head, targets = HLGaussHead(1), torch.tensor(targets)
    features, optimiser = torch.ones(len(targets), 1), torch.optim.Adam(head.parameters(), 0.1)
    for _ in range(400):
        optimiser.zero_grad()
        head.loss(features, targets).mean().backward()
        optimiser.step()
    mean = targets.mean().item()
    assert head.value(features)[0].item() == pytest.approx(mean, rel=0.03, abs=0.02)


def test_a_target_beyond_the_atoms_pulls_towards_the_last():
    head = HLGaussHead(1)
    head.loss(torch.ones(1, 1), torch.tensor([1e9])).sum().backward()
    assert head.bias.grad.argmin() == len(head.bias) - 1


@given(st.integers(1, 9), st.integers(1, 9), st.integers(1, 9))
def test_waves_are_independent_and_keep_channels_apart(height, width, count):
    waves = DCTPool([height, width], count)
    assert torch.linalg.matrix_rank(waves.basis) == min(height, count) * min(width, count)
    flat = torch.tensor([0.0, 1.0]).repeat(1, height * width)
    assert (waves(flat)[0].abs() > 1e-4).nonzero().tolist() == [[1]]
