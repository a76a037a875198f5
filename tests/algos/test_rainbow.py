"""Each of Rainbow's switches, by what goes wrong without it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import playfield
from playfield.algos.common.replay.batch import Batch
from playfield.algos.dqn.learner import project, regret, targets
from playfield.algos.dqn.settings import DQNSettings, RainbowSettings
from playfield.core.spaces import ROOT
from playfield.games.settings import ViewSettings
from playfield.games.transforms.view import View
from playfield.nets.base import NetworkInputs
from playfield.nets.q_network import QNetwork
from tests import probes
from tests.algos.test_values import train
from tests.helpers import extras_of, rows, ruled

STATE = NetworkInputs(
    {ROOT: torch.zeros(1, 1, dtype=torch.int64)}, torch.zeros(1, 0), torch.ones(1, 1) > 0
)
BATCH = Batch(
    obs=STATE,
    next_obs=STATE,
    action=torch.zeros(1, dtype=torch.int64),
    reward=torch.zeros(1, 1),
    reward_size=torch.zeros(1, 1),
    discount=torch.ones(1),
)


def network_with(outputs, **settings):
    with ruled(probes.Shop) as game:
        network = QNetwork(View(ViewSettings(), game.spec), DQNSettings(**settings))
    with torch.no_grad():
        network.head.weight.zero_()
        network.head.bias.copy_(torch.tensor(outputs))
    return network


def test_rainbow_is_dqn_with_six_switches_on():
    on = dict.fromkeys(["double", "dueling", "prioritised", "distributional", "noisy"], True)
    plain = vars(DQNSettings())
    assert {k: v for k, v in vars(RainbowSettings()).items() if v != plain[k]} == on
    assert RainbowSettings().n_step == 3


@pytest.mark.parametrize(("double", "expected"), [(True, 1), (False, 9)])
def test_double_does_not_believe_the_target_networks_own_favourite(double, expected):
    network, target = network_with([5.0, 0, 0]), network_with([1.0, 9, 0])
    assert targets(DQNSettings(double=double), network, target, BATCH).item() == expected


@pytest.mark.parametrize("double", [True, False])
def test_an_illegal_action_never_makes_the_target(double):
    network = network_with([100.0, 1, 0])
    batch = replace(BATCH, next_legal=torch.tensor([[False, True, True]]))
    assert targets(DQNSettings(double=double), network, network, batch).item() == 1


@pytest.mark.parametrize("gap", [0, 0.5])
def test_the_gap_widens_the_best_actions_lead_and_leaves_its_value(gap):
    class NearThing(probes.Lottery):
        def step(self, action):
            return 0, [1.0, 0.75][action], True, False, {}

    run = train(NearThing, "dqn", 3000, gap=gap, normalise_reward=False)
    best, other = extras_of(run, 0)["values"]
    assert (best, best - other) == pytest.approx((1, 0.25 / (1 - gap)), abs=0.05)


def test_no_regret_is_felt_for_an_illegal_action():
    network = network_with([0.25, 0.75, 100])
    batch = replace(BATCH, legal=torch.tensor([[True, True, False]]))
    assert regret(network, network(*STATE)[0], batch).item() == 0.5


@pytest.mark.parametrize("dueling", [True, False])
def test_dueling_lets_one_action_teach_the_value_of_the_others(dueling):
    network = network_with([0.0] * (3 + dueling), dueling=dueling)
    network(*STATE)[0][0, 0, 0].backward()
    with torch.no_grad():
        network.head.bias += network.head.bias.grad
    assert (network(*STATE)[0][0, 1:, 0] > 0.5).all() == dueling


@pytest.mark.parametrize(("n_step", "reaches"), [(4, True), (1, False)])
def test_n_step_carries_a_late_reward_back_with_no_help_from_the_target(n_step, reaches):
    def game():
        return probes.Wheel((0.0, 0.0, 0.0, 1.0), length=4, cut=False)

    run = train(game, "dqn", 2500, n_step=n_step, target_every=10**9, normalise_reward=False)
    assert (extras_of(run, 0)["value"] > 0.9) == reaches


@pytest.mark.parametrize("prioritised", [True, False])
def test_prioritised_replay_dwells_on_what_it_gets_wrong(prioritised, monkeypatch):
    actions, original = [], Batch.of

    def spy(sample, *rest):
        actions.append(sample.action)
        return original(sample, *rest)

    monkeypatch.setattr(Batch, "of", spy)
    train(probes.Lottery, "dqn", 3000, prioritised=prioritised, epsilon_end=1.0)
    assert (np.mean(actions[-50:]) > 0.65) == prioritised  # the gamble is half of the memory


def test_distributional_learns_both_outcomes_of_a_gamble():
    settings = {"distributional": True, "normalise_reward": False, "epsilon_end": 1.0, "atoms": 21}
    network = playfield.load(train(probes.Lottery, "dqn", 4000, **settings))._policy.network
    sure, gamble = network(*STATE)[0][0].softmax(dim=1).tolist()
    assert (sure[11], gamble[5], gamble[15]) == pytest.approx((1, 0.5, 0.5), abs=0.1)


@given(st.integers(0, 1000), st.floats(-3, 3), st.floats(0, 0.7))
def test_projection_keeps_the_mass_and_the_mean(seed, reward, discount):
    support = torch.linspace(-10, 10, 21)
    probs = torch.rand(1, 21, generator=torch.Generator().manual_seed(seed)).softmax(dim=1)
    values = (reward + discount * support)[None]
    projected = project(probs, values, support)
    assert projected.sum().item() == pytest.approx(1, abs=1e-5)
    assert (projected @ support).item() == pytest.approx((probs * values).sum().item(), abs=1e-4)


def test_projection_loses_nothing_on_an_atom_or_beyond_the_ends():
    probs, values = torch.tensor([[0.2, 0.3, 0.5]]), torch.tensor([[-7.0, 0, 7]])
    assert torch.equal(project(probs, values, torch.tensor([-1.0, 0, 1])), probs)


@pytest.mark.parametrize("noisy", [True, False])
def test_noisy_layers_explore_with_no_epsilon_and_rest_in_evaluation(noisy):
    settings = {"epsilon_start": 0.0, "epsilon_end": 0.0, "learn_after": 0, "lr": 0.0}
    run = train(probes.Shop, "dqn", 500, noisy=noisy, **settings)
    assert (len({row["score"] for row in rows(run / "episodes.csv")}) > 1) == noisy
    agent = playfield.load(run)
    assert len({int(agent.act(0)) for _ in range(20)}) == 1
