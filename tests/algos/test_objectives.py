"""Games with several objectives, and priorities that change after training."""

import tomllib

import numpy as np
import pytest
import torch

import playfield
from playfield.core.spaces import ROOT
from playfield.nets.objective_weights import ObjectiveWeights
from tests import probes
from tests.algos.test_values import train
from tests.helpers import PROBES, extras_of

SHOP = f"{PROBES}:Shop"
A, B = np.array([0, 10, 5]), np.array([3, 1, 2.6])


def choice(values, stakes, legal=(True, True, True), **priorities):
    scores = ObjectiveWeights(**priorities).blend(
        np.array([values]), np.array([stakes]), np.array([legal]), np.zeros((1, 3))
    )
    assert np.isfinite(scores).all()
    return scores.argmax()


@pytest.mark.parametrize("scale", [1, 1000])
def test_the_objective_with_most_at_stake_decides(scale):
    assert choice([A, scale * B], [0.9, 0.1]) == 1
    assert choice([A, scale * B], [0.1, 0.9]) == 0
    assert choice([A, scale * B], [0.9, 0.1], decision_values=False) == 2
    assert choice([A, scale * B], [0.9, 0.1], weights=(0, 1)) == 0


def test_an_indifferent_objective_has_no_say():
    assert choice([A, 0 * B + 7], [0.1, 0.9]) == 1


def test_an_illegal_action_does_not_flatten_an_objectives_votes():
    assert choice([[1000, 1, 0], [0, 0, 1]], [0.6, 0.4], legal=(False, True, True)) == 1


def test_in_order_the_first_objective_overrules_as_far_as_it_cares():
    assert choice([A, B], [0.9, 0.9], order=(0, 1)) == 1
    assert choice([A, B], [0.9, 0.9], order=(1, 0)) == 0
    assert choice([A, B], [0.9, 0.0], order=(1, 0)) == 1


def test_what_is_at_stake_counts_losses_as_well_as_gains():
    run = train(lambda: probes.Wheel((-1.0, 1.0), 1000), "decision-values", 12_000, gamma=0.9)
    network = playfield.load(run)._policy.network
    outputs, _ = network({ROOT: torch.tensor([[0], [1]])}, torch.zeros(2, 0), torch.ones(1, 2) > 0)
    assert outputs[:, -1, 0].tolist() == pytest.approx([10, 10], abs=0.5)
    assert extras_of(run, 1)["values"].max() == pytest.approx(0.53, abs=0.1)


@pytest.fixture(scope="module")
def shopper(tmp_path_factory):
    out = tmp_path_factory.mktemp("shop") / "run"
    return train(SHOP, "decision-values", 2000, out, epsilon_end=1.0)


@pytest.mark.parametrize(
    ("flags", "gold", "fame"),
    [
        ("--no-decision-values", 0.7, 0.7),
        ("--weights gold=1 FAME=0", 1, 0),
        ("--weights gold=0,fame=1", 0, 1),
        ("--order fame gold --no-decision-values", 0, 1),
    ],
)
@pytest.mark.parametrize("command", ["eval", "watch --video shop.gif"])
def test_priorities_change_with_no_retraining(cli, shopper, command, flags, gold, fame):
    name, *rest = command.split()
    result = cli(name, shopper, *rest, *flags.split(), "--trust-code", "--json").json["results"][0]
    assert result["objectives"] == pytest.approx({"gold": gold, "fame": fame})


def test_priorities_change_from_python(shopper):
    agent = playfield.load(shopper)
    agent.prioritise({"gold": 0})
    assert agent.act(0) == 1
    assert playfield.evaluate(agent, SHOP).objectives == {"gold": 0, "fame": 1}
    assert playfield.evaluate(agent, SHOP, weights={"fame": 0}).objectives["gold"] == 1
    assert agent.act(0) == 1


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        ("--weights golf=1", "Did you mean gold"),
        ("--weights gold", "NAME=NUMBER"),
        ("--weights gold=nan", "NAME=NUMBER"),
        ("--weights gold=0 fame=0", "above 0"),
        ("--order gold", "--order gold fame"),
    ],
)
def test_bad_priorities_are_refused(cli, shopper, flags, cure):
    result = cli("eval", shopper, "--trust-code", *flags.split())
    assert (result.status, cure in result.err) == (2, True)


@pytest.mark.parametrize(("weights", "action"), [({}, 2), ({"weights": "fame=0"}, 0)])
def test_other_learners_take_a_weighted_sum_that_stays_fixed(cli, weights, action):
    run = train(SHOP, "qtable", 1000, game_settings=weights)
    assert playfield.load(run).act(0) == action
    assert len(tomllib.loads((run / "config.toml").read_text())["game"]["weights"]) == 2
    assert "decision-values" in cli("eval", run, "--trust-code", "--weights", "gold=2").err


def test_an_mo_gymnasium_game_is_played_by_its_name(cli):
    flags = ["--algo", "decision-values", "--steps", 1500, "--out", "run"]
    assert cli("train", "deep-sea-treasure-v0", *flags).status == 0
    result = cli("eval", "run", "--weights", "objective_1=0", "--json").json["results"][0]
    assert result["objectives"]["objective_1"] == -np.mean(result["lengths"])
