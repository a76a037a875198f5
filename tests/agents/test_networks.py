from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from playfield.core.actions import ActionLayout
from playfield.core.errors import BadInputError
from playfield.core.game import GameSpec
from playfield.games.settings import ViewSettings
from playfield.games.transforms.view import View
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.cnn import FoldedConv2d
from playfield.nets.distribution import ActionDistribution
from playfield.nets.preprocess import Preprocessor, RunningNorm
from playfield.nets.settings import NetworkSettings
from tests.probes import box


def network(space, **settings):
    spec = GameSpec(name="", observation_space=space, action_space=spaces.Discrete(3))
    torch.manual_seed(0)
    return ActorCritic(View(ViewSettings(), spec), NetworkSettings(**settings))


def prepared(frames, **settings):
    part = spaces.Box(0, 255, frames.shape[1:], np.uint8)
    view = SimpleNamespace(parts={"obs": part}, settings=ViewSettings(**settings), readings={})
    (stage,) = Preprocessor(view, None)
    return stage, stage(frames)


def test_the_named_networks_have_their_published_sizes():
    def weights(**settings):
        body = network(
            box(4, 84, 84, low=0, high=255, dtype=np.uint8), layer_norm=False, pad=False, **settings
        ).towers[0]
        return sum(p.numel() for p in body.parameters())

    assert weights(network="nature") == 8224 + 32832 + 36928 + (3136 + 1) * 512
    assert weights(network="impala") == 97_744 + (32 * 11 * 11 + 1) * 256
    assert weights(channels=(2, 3), hidden=(5,)) == 130 + 99 + (3 * 19 * 19 + 1) * 5
    with pytest.raises(BadInputError, match="too small for the nature network"):
        network(box(20, 20, low=0, high=1), network="nature")


@pytest.mark.parametrize("width", [10, 11])
def test_a_folded_convolution_is_the_plain_one(width):
    layer, images = FoldedConv2d(3, 5, 4, 2), torch.randn(2, 3, 9, width, requires_grad=True)
    results = []
    for out in (layer(images), torch.conv2d(images, layer.weight, layer.bias, 2)):
        results.append((out, *torch.autograd.grad(out.square().sum(), [images, layer.weight])))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_pictures_are_scaled_once_and_keep_their_channels():
    frames = torch.tensor([0, 51, 255], dtype=torch.uint8).view(1, 3, 1, 1).repeat(1, 2, 2, 2)
    assert prepared(frames, stack=2)[1][0, :3, 0, 0].tolist() == pytest.approx([0, 0.2, 1])
    centred = prepared(frames, stack=2, pixels="centred", pixel_mean=(0.1, 0.2, 0.3))[1]
    assert centred[0, :, 0, 0].tolist() == pytest.approx([-0.2, 0, 1.4] * 2, abs=1e-6)
    with pytest.raises(BadInputError, match="not RGB"):
        prepared(frames[:, :3], stack=3, pixels="centred", pixel_mean=(0.1, 0.2, 0.3))


def test_motion_is_differences_and_the_newest_frame_less_its_mean():
    frames = torch.tensor([0, 32, 16], dtype=torch.uint8).view(1, 3, 1, 1)
    stage, out = prepared(frames, stack=3, pixels="motion")
    assert out.flatten().tolist() == [2, -1, 0.25]
    assert torch.equal(prepared(frames.flip(1), history=3, pixels="motion")[1], out)
    stage.observe(frames[None].numpy())
    assert stage(frames).flatten().tolist() == [2, -1, 0]


def test_the_compiled_motion_agrees_with_the_one_for_gpus():
    frames = torch.randint(256, (5, 6, 7, 9), dtype=torch.uint8)
    stage, _ = prepared(frames, stack=2, pixels="motion")
    stage.observe(frames[None].numpy())
    assert torch.equal(stage(frames), stage.on_any_device(frames))


@given(st.lists(st.integers(1, 30), min_size=1, max_size=5))
def test_running_statistics_are_those_of_everything_seen(sizes):
    rng, stage = np.random.default_rng(0), RunningNorm(box(2), normalise=True)
    batches = [rng.normal(1000, 3, (size, 1, 2)).astype(np.float32) for size in sizes]
    for batch in batches:
        stage.observe(batch)
    everything = np.concatenate(batches)[:, 0].astype(float)
    np.testing.assert_allclose(stage.mean, everything.mean(axis=0), rtol=1e-6)
    np.testing.assert_allclose(stage.variance, everything.var(axis=0), rtol=1e-3, atol=1e-3)


def test_an_earlier_episode_cannot_reach_a_later_one_in_training_or_acting():
    net, obs = network(box(2), memory="lstm"), torch.randn(6, 2)
    fresh, memory = (
        torch.tensor([1, 0, 0, 1, 0, 0]).bool()[:, None],
        torch.zeros(1, net.memory_size),
    )
    altered = torch.cat([obs[:1] + 1, obs[1:]])
    first, second = (net({"obs": each}, memory, fresh)[0] for each in (obs, altered))
    assert torch.equal(first[3:], second[3:])
    assert not torch.equal(first[2], second[2])
    for t in range(6):
        outputs, _, memory = net({"obs": altered[t : t + 1]}, memory, fresh[t : t + 1])
        torch.testing.assert_close(outputs[0], second[t])


def test_one_legal_action_among_666_with_huge_logits_elsewhere():
    distribution = ActionDistribution(ActionLayout(spaces.Discrete(666)))
    legal = (torch.arange(666) == 123).repeat(3, 1)
    outputs = torch.where(legal, -1e9, 1e9).requires_grad_()
    for noise in (None, torch.tensor([[1e-16], [0.5], [1.0]])):
        raw = distribution.sample(outputs, legal, noise)
        assert raw.flatten().tolist() == [123] * 3
    log_prob, entropy = distribution.log_prob_entropy(outputs, legal, raw)
    assert not log_prob.any()
    assert torch.autograd.grad((log_prob + entropy).sum(), outputs)[0].isfinite().all()


def test_a_mixed_distribution_agrees_with_torchs_own():
    space = spaces.Tuple([box(2, low=-1, high=5), spaces.MultiDiscrete([2, 4])])
    distribution = ActionDistribution(ActionLayout(space), std=0.5)
    torch.manual_seed(0)
    outputs = torch.randn(8).repeat(20_000, 1)
    raw = distribution.sample(outputs, None, torch.rand(20_000, 4)).detach()
    first, second = (
        torch.distributions.Categorical(logits=outputs[:, s]) for s in (slice(2), slice(2, 6))
    )
    normal = torch.distributions.Normal(outputs[:, 6:], 0.5)
    log_prob, entropy = distribution.log_prob_entropy(outputs, None, raw)
    expected = (
        first.log_prob(raw[:, 0]) + second.log_prob(raw[:, 1]) + normal.log_prob(raw[:, 2:]).sum(1)
    )
    torch.testing.assert_close(log_prob, expected)
    torch.testing.assert_close(
        entropy, first.entropy() + second.entropy() + normal.entropy().sum(1)
    )
    torch.testing.assert_close(
        raw[:, 1].long().bincount() / 20_000, second.probs[0], atol=0.015, rtol=0
    )
    torch.testing.assert_close(raw[:, 2:].std(0), torch.full((2,), 0.5), atol=0.015, rtol=0)
    assert distribution.to_actions(np.array([[1, 3, 0, 9.0]])).tolist() == [[1, 3, 2, 5]]


def test_the_divergence_of_mixed_masked_actions_agrees_with_torchs_own():
    space = spaces.Tuple([box(2, low=-1, high=5), spaces.MultiDiscrete([2, 4])])
    distribution = ActionDistribution(ActionLayout(space), std=0.5)
    torch.manual_seed(0)
    before, now = torch.randn(2, 7, 8)
    legal = (torch.arange(6) != 5).repeat(7, 1)

    def parts(outputs):
        choices = (
            torch.distributions.Categorical(logits=outputs[:, s]) for s in ([0, 1], [2, 3, 4])
        )
        normal = torch.distributions.Normal(outputs[:, 6:], 0.5)
        return *choices, torch.distributions.Independent(normal, 1)

    expected = sum(map(torch.distributions.kl_divergence, parts(before), parts(now)))
    torch.testing.assert_close(distribution.kl(before, now, legal), expected)
