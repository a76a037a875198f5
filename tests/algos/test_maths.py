import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from playfield.algos.common.on_policy import minibatches
from playfield.algos.common.optimiser import Optimiser, ParameterGroup, newton_schulz
from playfield.algos.common.returns import ReturnScale, RewardNormaliser, gae, lambda_returns
from playfield.algos.common.sampler import CorrelatedSampler
from playfield.algos.common.settings import OptimSettings
from playfield.algos.ppo.learner import clipped_loss


def optimiser_for(hidden, others, **settings):
    network = torch.nn.Module()
    network.towers, network.others = torch.nn.ParameterList(hidden), torch.nn.ParameterList(others)
    return Optimiser.of(network, OptimSettings(**settings))


def test_gae_bootstraps_a_time_limit_but_not_a_game_over():
    ones = np.ones((2, 3))  # at step 0, copy 0 goes on, copy 1 terminates and copy 2 is cut off
    terminated, truncated = (np.array([np.arange(3) == i, [False] * 3]) for i in (1, 2))
    got = gae(2 * ones, ones, 6 * ones, terminated, truncated, gamma=0.5, lam=0.5)
    # The error is 2 + 0.5 * 6 - 1 = 4, or 2 - 1 on termination. Going on adds 0.25 * 4.
    assert got.tolist() == [[5, 1, 4], [4, 4, 4]]


def test_a_reward_on_the_last_step_of_a_rollout_counts():
    zeros, never = np.zeros((4, 1)), np.zeros((4, 1), bool)
    got = gae(np.array([[0.0], [0], [0], [8]]), zeros, zeros, never, never, gamma=0.5, lam=1)
    assert got.ravel().tolist() == [1, 2, 4, 8]


@given(st.integers(0, 1000), st.floats(0, 1))
def test_with_lambda_one_gae_is_the_return_less_the_value(seed, gamma):
    reward, value = np.random.default_rng(seed).normal(size=(2, 7, 1))
    never = np.zeros((6, 1), bool)
    got = gae(reward[:6], value[:6], value[1:], never, never, gamma=gamma, lam=1)
    expected = gamma ** np.arange(6) @ reward[:6] + gamma**6 * value[6] - value[0]
    assert got[0] == pytest.approx(expected)


def test_lambda_returns_blend_the_next_return_with_the_next_value():
    ones = np.ones((2, 3))  # at step 0, copy 0 goes on, copy 1 terminates and copy 2 is cut off
    terminated, truncated = (np.array([np.arange(3) == i, [False] * 3]) for i in (1, 2))
    got = lambda_returns(2 * ones, 6 * ones, terminated, truncated, gamma=0.5, lam=0.5)
    assert got.tolist() == [[2 + 0.5 * (0.5 * 6 + 0.5 * 5), 2, 5], [5, 5, 5]]


def test_the_unit_of_value_follows_the_largest_return_and_never_shrinks():
    unit, ends = ReturnScale(1, 0.5), np.array([[False], [True]])
    assert unit(np.zeros((2, 1)), ends) == 1
    assert unit(np.full((2, 1), -16.0), ends) == 24 / 8
    assert unit(np.ones((2, 1)), ends) == 24 / 8


def test_scaled_rewards_do_not_depend_on_the_games_units():
    reward, ended = np.random.default_rng(0).normal(size=(50, 4)), np.zeros((50, 4), bool)
    np.testing.assert_allclose(
        *(RewardNormaliser(4, 0.9)(reward * unit, ended) for unit in (1e-3, 1e6))
    )
    assert not RewardNormaliser(4, 0.9)(0 * reward, ended).any()


def test_a_few_copies_keep_their_noise_at_first_and_none_later():
    noise = CorrelatedSampler(copies=5, width=2, longest=50, seed=0)
    early, late = (
        (np.diff(noise.draw(5000, done), axis=0) == 0).mean(axis=(0, 2)) for done in (0, 0.3)
    )
    assert early == pytest.approx(1 - 1 / 50 ** (np.linspace(0, 1, 5) ** 2), abs=0.03)
    assert not late.any()


def test_the_clip_stops_gains_but_never_losses():
    ratio, advantage = torch.tensor([2.0, 0.5, 2.0, 0.5]), torch.tensor([1.0, 1.0, -1.0, -1.0])
    assert clipped_loss(ratio.log(), advantage, 0.2).tolist() == pytest.approx([-1.2, -0.5, 2, 0.8])


@given(st.integers(1, 20), st.integers(1, 6), st.integers(1, 20), st.integers(1, 200))
def test_minibatches_cover_any_rollout_with_consecutive_steps(steps, copies, length, size):
    length = min(length, steps)
    batches = list(minibatches(steps, copies, length, size, np.random.default_rng(0)))
    assert set(np.concatenate(batches, axis=1).ravel()) == set(range(steps * copies))
    assert all(batch.size and (np.diff(batch, axis=0) == copies).all() for batch in batches)


def test_the_square_factor_is_newton_schulz():
    torch.manual_seed(0)
    matrix = torch.randn(8, 30, dtype=torch.float64)
    x = matrix / matrix.norm()
    for _ in range(3):
        gram = x @ x.T
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    torch.testing.assert_close(newton_schulz(matrix) @ matrix, x)
    assert (torch.linalg.svdvals(x) - 1).abs().max() < 0.35


@pytest.mark.parametrize("shape", [(3, 9), (9, 3), (4, 2, 3, 3)])
def test_muon_moves_every_direction_by_about_its_rate(shape):
    torch.manual_seed(0)
    weights, bias = torch.nn.Parameter(torch.zeros(shape)), torch.nn.Parameter(torch.zeros(1))
    pull = torch.randn(shape)
    optimiser_for([weights], [bias], muon_ratio=5).step(-(weights * pull).sum(), 0.1)
    assert (torch.linalg.svdvals(weights.flatten(1)) / 0.5 - 1).abs().max() < 0.35
    assert (weights * pull).sum() > 0


@pytest.mark.parametrize("shape", [(3, 9), (9, 3)])
def test_a_kept_whitener_starts_as_muon_does_and_keeps_its_step_length(shape):
    torch.manual_seed(0)
    pulls, steps = torch.randn(3, *shape), {}
    for every in (1, 2):
        weights, bias = torch.nn.Parameter(torch.zeros(shape)), torch.nn.Parameter(torch.zeros(1))
        optimiser, path = optimiser_for([weights], [bias], muon_every=every), [torch.zeros(shape)]
        for pull in pulls:
            optimiser.step(-(weights * pull).sum(), 0.1)
            path.append(weights.detach().clone())
        steps[every] = torch.stack(path).diff(dim=0)
    torch.testing.assert_close(steps[2][::2], steps[1][::2])
    assert not torch.allclose(steps[2][1], steps[1][1], atol=1e-3)
    assert steps[2][1].norm() == pytest.approx(steps[2][0].norm().item(), rel=1e-4)


def test_adam_with_clipping_agrees_with_torchs_optimiser():
    torch.manual_seed(0)
    start, target = torch.randn(2, 4, 3, 2, 2)
    ours = torch.nn.Parameter(start.clone(memory_format=torch.channels_last))
    theirs = start.clone().requires_grad_()
    optimiser, reference = optimiser_for([], [ours]), torch.optim.Adam([theirs], 0.1, eps=1e-5)
    for _ in range(5):
        optimiser.step((ours.flatten() - target.flatten()).pow(4).sum(), 0.1)
        reference.zero_grad()
        (theirs - target).pow(4).sum().backward()
        torch.nn.utils.clip_grad_norm_([theirs], 0.5)
        reference.step()
    torch.testing.assert_close(ours, theirs)


def test_rmsprop_takes_the_papers_first_step():
    weight = torch.nn.Parameter(torch.zeros(1))
    optimiser_for([], [weight], optimiser="rmsprop", max_grad_norm=1e9).step(weight.sum() / 32, 0.1)
    assert weight.item() == pytest.approx(-0.1 / (0.05 - 0.05**2 + 0.01) ** 0.5)


def test_groups_have_their_own_rates_and_state_follows_a_parameters_name():
    def optimiser_over(names):
        named = {name: torch.nn.Parameter(torch.zeros(1)) for name in names}
        groups = [ParameterGroup({n: p}, "adam", {"a": 1, "b": 10}[n]) for n, p in named.items()]
        return named, Optimiser(groups, OptimSettings(max_grad_norm=100))

    named, optimiser = optimiser_over("ab")
    optimiser.step(named["a"].sum() - 2 * named["b"].sum(), 0.1)
    assert [named["a"].item(), named["b"].item()] == pytest.approx([-0.1, 1], rel=1e-3)
    _, reordered = optimiser_over("ba")
    reordered.restore(optimiser.state())
    assert reordered.state()["mean"]["b"] == pytest.approx(-0.2)
