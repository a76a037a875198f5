import pytest
import torch
from gymnasium import spaces

from playfield.algos.common.preconditioner import RANK, Preconditioner
from playfield.core.game import GameSpec
from playfield.games.settings import ViewSettings
from playfield.games.transforms.view import View
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.settings import NetworkSettings
from playfield.runs.store.migrations import _preconditioner_1
from tests.probes import box


def network(inputs):
    spec = GameSpec(name="", observation_space=box(inputs), action_space=spaces.Discrete(3))
    torch.manual_seed(0)
    return ActorCritic(View(ViewSettings(normalise=False), spec), NetworkSettings(hidden=(4,)))


def gradients(net, preconditioner, obs):
    with preconditioner.watching():
        fresh = torch.zeros(1, len(obs), dtype=torch.bool)
        outputs, value, _ = net({"obs": obs}, torch.zeros(len(obs), 0), fresh)
        return preconditioner.gradients(
            preconditioner.backward(outputs.sin().sum() + value.sin().sum())
        )


def first_weights(net):
    return [torso.body.dense[0].weight for torso in net.towers]


def test_only_the_first_layers_gradient_is_multiplied_by_its_inputs_damped_inverse():
    net = network(5)
    obs = torch.randn(64, 5) * torch.tensor([9, 3, 1, 0.3, 0.1]) + 2
    expected = gradients(net, Preconditioner(net, False), obs)
    moments = obs.T @ obs / len(obs)
    inverse = torch.linalg.inv(moments / moments.diagonal().mean() + torch.eye(5))
    for weight in first_weights(net):
        expected[weight] = expected[weight] @ inverse * obs.norm() / (obs @ inverse).norm()
    found = gradients(net, Preconditioner(net, True), obs)
    torch.testing.assert_close(
        [found[p] for p in expected], list(expected.values()), atol=1e-4, rtol=1e-3
    )
    assert not any(module._forward_hooks for module in net.modules())


@pytest.mark.parametrize(("inputs", "wanted"), [(5, False), (5000, True)])
def test_nothing_is_kept_unless_it_is_wanted_and_the_layer_is_small(inputs, wanted):
    assert Preconditioner(network(inputs), wanted).state() == {}


def test_a_restored_preconditioner_goes_on_exactly():
    net = network(5)
    unbroken, restored = Preconditioner(net, True), Preconditioner(net, True)
    batches = torch.randn(12, 16, 5)
    for obs in batches[:5]:
        gradients(net, unbroken, obs)
    restored.restore(unbroken.state())
    for obs in batches[5:]:
        first, second = (gradients(net, each, obs) for each in (unbroken, restored))
        assert all(torch.equal(first[weight], second[weight]) for weight in first_weights(net))


def loud_and_quiet(inputs, rows):
    """Inputs with ten loud directions, and the exact damped inverse of their second moment."""
    sizes = torch.cat([torch.logspace(1.5, 0.5, 10), torch.full([inputs - 10], 0.1)])
    mixing = sizes[:, None] * torch.linalg.qr(torch.randn(inputs, inputs)).Q
    moments = mixing.T @ mixing
    inverse = torch.linalg.inv(moments / moments.diagonal().mean() + torch.eye(inputs))
    return torch.randn(*rows, inputs) @ mixing, moments, inverse


def likeness_to_exact(net, preconditioner, obs, inverse):
    weight = first_weights(net)[0]
    exact = gradients(net, Preconditioner(net, False), obs)[weight] @ inverse
    found = gradients(net, preconditioner, obs)[weight]
    return torch.cosine_similarity(found.flatten(), exact.flatten(), dim=0)


def test_a_low_rank_follows_the_loud_directions_as_they_change():
    net = network(3 * RANK)
    preconditioner = Preconditioner(net, True)
    for _ in range(2):
        batches, _, inverse = loud_and_quiet(3 * RANK, (700, 32))
        assert likeness_to_exact(net, Preconditioner(net, False), batches[0], inverse) < 0.8
        for obs in batches[1:]:
            gradients(net, preconditioner, obs)
        assert likeness_to_exact(net, preconditioner, batches[0], inverse) > 0.95


def test_a_checkpoint_of_version_1_keeps_its_preconditioning():
    net = network(3 * RANK)
    obs, moments, inverse = loud_and_quiet(3 * RANK, (32,))
    state = {"steps": torch.tensor(1001).numpy()}
    for i in range(2):
        state |= {f"moments.{i}": moments.numpy(), f"inverse.{i}": inverse.numpy()}
    _preconditioner_1(state)
    (preconditioner := Preconditioner(net, True)).restore(state)
    assert likeness_to_exact(net, preconditioner, obs, inverse) > 0.999
