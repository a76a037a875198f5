import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from numba import njit

from playfield.core.game import GameSpec
from playfield.games.settings import ViewSettings
from playfield.games.transforms.view import View
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.cnn import reads_pixels
from playfield.nets.cpu import conv, delta_conv, llvm_gemm, matmul
from playfield.nets.cpu.actor import CompiledActor, can_compile
from playfield.nets.cpu.llvm_gemm import Axis, add_products
from playfield.nets.cpu.threads import sharing_work
from playfield.nets.precision import exact_copy
from playfield.nets.settings import NetworkSettings


@njit
def run(code, out, left, right):
    add_products(code, out, left, right)


@pytest.mark.parametrize("features", [None, ""], ids=["this CPU", "few registers"])
@settings(max_examples=8)
@given(rows=st.integers(1, 30), terms=st.integers(1, 5), vectors=st.integers(1, 4))
def test_compiled_products_add_a_matrix_product_and_touch_nothing_else(
    features, rows, terms, vectors
):
    rng, columns = np.random.default_rng(0), vectors * llvm_gemm.LANES
    out, left, right = (
        rng.integers(-9, 9, shape).astype(np.float32)
        for shape in ((2, rows + 1, columns + 3), (2, rows, terms), (terms, columns))
    )
    expected = out.copy()
    expected[:, :rows, :columns] += left @ right
    axes = Axis(2, out=out[0].size, left=left[0].size), Axis(terms, left=1, right=columns)
    with pytest.MonkeyPatch.context() as patch:
        if features is not None:
            patch.setattr(llvm_gemm.codegen, "get_host_cpu_features", lambda: features)
        engine = llvm_gemm._compile.__wrapped__(axes, Axis(rows, columns + 3, terms), columns)
    run(engine.get_function_address("add_products"), out, left, right)
    np.testing.assert_array_equal(out, expected)


@pytest.fixture(params=[1, 3])
def _on_several_threads(request, monkeypatch):
    monkeypatch.setattr(conv, "_LEAST_SHARE", 1)
    monkeypatch.setattr(matmul, "_FEWEST_PRODUCTS", 1)
    with sharing_work(request.param):
        yield


@pytest.mark.usefixtures("_on_several_threads")
@settings(max_examples=10)
@given(sides=st.tuples(*[st.integers(1, 40)] * 3), transposed=st.booleans())
def test_matmul_is_the_matrix_product(sides, transposed):
    left, right = torch.randn(sides[:2]), torch.randn(sides[1:])
    left, right = (x.T.contiguous().T if transposed else x for x in (left, right))
    torch.testing.assert_close(matmul.matmul(left, right), left @ right, atol=1e-4, rtol=1e-4)


@pytest.mark.usefixtures("_on_several_threads")
def test_a_dense_layer_gives_torchs_gradients():
    layer, x = matmul.Linear(9, 7), torch.randn(5, 9, requires_grad=True)
    outputs = layer(x), torch.nn.functional.linear(x, layer.weight, layer.bias)
    found = [torch.autograd.grad(y.sin().sum(), [x, *layer.parameters()]) for y in outputs]
    torch.testing.assert_close(*found)


def compiled_network(shape, view, **shaping):
    seen = spaces.Box(0, 255, shape, np.uint8)
    spec = GameSpec(
        name="",
        observation_space=seen,
        action_space=spaces.Discrete(3),
        action_names=("UP", "UP+FIRE", "NOOP"),
    )
    torch.manual_seed(0)
    view = View(ViewSettings(**view), spec)
    network = ActorCritic(view, NetworkSettings(**{"shared": True, "hidden": (8,)} | shaping))
    for parameter in network.parameters():
        parameter.data += 0.01 * torch.randn_like(parameter)  # biases too
    frames = torch.randint(256, (3, *view.parts["obs"].shape), dtype=torch.uint8)
    network.inputs.observe({"obs": frames[None].numpy()})
    network.inputs.keeps_bytes = True
    return network, ({"obs": frames}, torch.zeros(3, 0), torch.zeros(1, 3, dtype=torch.bool))


@pytest.mark.parametrize(
    ("shape", "view", "shaping"),
    [
        ((42, 42, 1), {"stack": 4, "pixels": "motion"}, {}),
        ((15, 57, 3), {"history": 2, "pixels": "motion"}, {"channels": (48, 16)}),
        ((21, 14, 3), {"pixels": "centred", "pixel_mean": (0.1, 0.2, 0.3)}, {}),
        ((45, 84, 1), {"stack": 4, "pixels": "unit"}, {"network": "nature"}),
    ],
)
@pytest.mark.usefixtures("_on_several_threads")
def test_compiled_layers_give_torchs_values_and_gradients(shape, view, shaping):
    network, given = compiled_network(shape, view, **shaping)
    plain, results = exact_copy(network), []
    assert not plain.inputs.keeps_bytes
    for each in (network, plain):
        values = each(*given)[1]
        with torch.no_grad():
            torch.testing.assert_close(each(*given)[1], values)
        loss = (values * torch.tensor([100.0, -200.0, 300.0])).sum()
        results.append((values, *torch.autograd.grad(loss, list(each.towers.parameters()))))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def sprites(count, shape, seed=0):
    """Pictures of one scene, each with a few pixels of its own, some at the edges."""
    rng = np.random.default_rng(seed)
    frames = np.tile(rng.integers(256, size=shape, dtype=np.uint8), (count, 1, 1, 1))
    for picture in frames[1:]:
        for _ in range(rng.integers(6)):
            place = tuple(rng.choice([0, side - 1, *rng.integers(side, size=3)]) for side in shape)
            picture[place] = rng.integers(256)
    return frames


def inputs_of(frames):
    count = len(frames)
    obs = {"obs": torch.from_numpy(frames)}
    return obs, torch.zeros(count, 0), torch.zeros(1, count, dtype=torch.bool)


def convolutions_for(network, frames):
    cnn = network.towers[0].body.readers[0]
    return cnn.delta_convolutions(network.inputs(inputs_of(frames)[0])["obs"])


@pytest.mark.parametrize(
    ("shape", "view", "shaping"),
    [
        ((42, 42, 1), {"stack": 4, "pixels": "motion"}, {"waves": 6}),
        ((15, 57, 3), {"history": 2, "pixels": "motion"}, {"channels": (48, 16), "waves": 4}),
        ((21, 14, 3), {"pixels": "centred", "pixel_mean": (0.1, 0.2, 0.3)}, {}),
    ],
)
@pytest.mark.usefixtures("_on_several_threads")
@settings(max_examples=4)
@given(count=st.integers(32, 70), seed=st.integers(0, 999))
def test_delta_convolutions_give_torchs_values_and_gradients(shape, view, shaping, count, seed):
    network, (obs, *_) = compiled_network(shape, view, **shaping)
    frames, results = sprites(count, obs["obs"].shape[1:], seed), []
    frames[3] = obs["obs"][0]  # nothing like the background
    assert convolutions_for(network, frames)
    for each in (network, exact_copy(network)):
        values = each(*inputs_of(frames))[1]
        loss = (values * torch.linspace(-20, 30, count)).sum()
        results.append((values, *torch.autograd.grad(loss, list(each.towers.parameters()))))
    torch.testing.assert_close(*results, atol=2e-4, rtol=1e-3)
    acted = CompiledActor(network)({"obs": frames})[1]
    np.testing.assert_allclose(acted, results[1][0].detach(), atol=2e-5)


def test_delta_convolutions_are_only_for_many_pictures_of_a_still_scene():
    network, _ = compiled_network((42, 42, 1), {"stack": 4, "pixels": "motion"})
    still = sprites(64, (4, 42, 42))
    background = delta_conv.background_of(still, network.towers[0].body.readers[0].convolutions)
    np.testing.assert_array_equal(background, still[0])
    assert not convolutions_for(network, still[:8])
    assert not convolutions_for(network, np.random.default_rng(0).permuted(still, axis=3))


ACTOR = {"hidden": (32,), "activation": "relu", "layer_norm": True}


@pytest.mark.usefixtures("_on_several_threads")
@pytest.mark.parametrize("count", [1, 37])
@pytest.mark.parametrize(
    ("view", "shaping"),
    [
        ({"stack": 4, "pixels": "motion"}, {"waves": 6, "distributional": True, "centre": True}),
        ({"history": 2, "pixels": "motion"}, {"policy_gain": 2.0, "combinations": 0.4}),
        ({"pixels": "unit"}, {"network": "nature", "waves": 3}),
        ({"pixels": "unit"}, {"centre": True, "centre_offset": True, "combinations": 0.4}),
    ],
)
def test_the_compiled_actor_gives_torchs_logits_and_values(view, shaping, count):
    network, _ = compiled_network((42, 50, 1), view, **ACTOR, **shaping)
    for buffer in network.policy_head.buffers():
        buffer += torch.rand_like(buffer)
    frames = torch.randint(256, (count, *network.inputs.shapes["obs"]), dtype=torch.uint8)
    with torch.no_grad():
        logits, values, _ = exact_copy(network)(
            {"obs": frames}, torch.zeros(count, 0), torch.zeros(1, count, dtype=torch.bool)
        )
    assert can_compile(network)
    outputs = np.column_stack(CompiledActor(network)({"obs": frames.numpy()}))
    np.testing.assert_allclose(outputs, torch.column_stack([logits, values]), atol=2e-5)


@pytest.mark.parametrize("other", [{"activation": "tanh"}, {"memory": "lstm"}])
def test_other_networks_act_through_torch(other):
    assert not can_compile(compiled_network((12, 12, 1), {}, **ACTOR | other)[0])


def test_a_relu_does_not_hide_that_learning_has_diverged():
    network, given = compiled_network((12, 12, 1), {}, **ACTOR)
    next(network.towers.parameters()).data[0, 0, 0, 0] = torch.nan
    assert network(*given)[1].isnan().all()
    assert network(*inputs_of(sprites(32, (1, 12, 12))))[1].isnan().all()
    assert np.isnan(CompiledActor(network)({"obs": given[0]["obs"].numpy()})[1]).all()


def test_networks_that_the_compiled_layers_do_not_fit_are_left_to_torch():
    assert reads_pixels(NetworkSettings())
    for other in ({"channels": (8, 16)}, {"network": "impala"}, {"network": "board"}):
        assert not reads_pixels(NetworkSettings(**other))
