"""What a game shows reaches the network whole."""

from dataclasses import replace
from functools import partial

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import playfield
from playfield.core.game import GameSpec
from playfield.games.settings import ViewSettings
from playfield.games.transforms.readings import READINGS, can_read, grid_axes
from playfield.games.transforms.view import View
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.flat import BatchedForward, FlatNetwork
from playfield.nets.preprocess import Preprocessor
from playfield.nets.settings import FlatNetworkSettings, NetworkSettings
from tests.helpers import HERE, quick_train, weights

DTYPES = [np.uint8, np.int8, np.int16, np.int32, np.int64, np.float16, np.float32, np.float64]
SHAPES = [(), (1,), (5,), (3, 4), (12, 15), (6, 7, 2), (3, 13, 12), (14, 12, 3)]


def view_of(space, **settings):
    spec = GameSpec(name="", observation_space=space, action_space=spaces.Discrete(2))
    return View(ViewSettings(**settings), spec)


def seen(view, values):
    rows = np.ones(len(values), bool)
    return view.observe({"obs": values}, 0 * rows, rows, rows, view.start(len(values)))


@st.composite
def close_pairs(draw):
    """A space, and two of its members that differ by little, in one place."""
    shape, dtype = draw(st.sampled_from(SHAPES)), draw(st.sampled_from(DTYPES))
    if np.dtype(dtype).kind == "f":
        top = float(np.finfo(dtype).max) ** 0.1
        low, high = draw(st.sampled_from([(0, 1), (-1, 1), (0, 255), (-np.inf, np.inf)]))
        base = dtype(draw(st.sampled_from([0.5, 1e-3, 1 / top] + [top] * (high > 255))))
        other = base * dtype(1 + 16 * np.finfo(dtype).eps)
    else:
        low, high = 0, draw(st.sampled_from([1, 3, 100, min(2**50, np.iinfo(dtype).max)]))
        base, other = high - 1, high
    pair = np.full((2, *shape), base, dtype)
    pair.reshape(2, -1)[1, draw(st.sampled_from([0, -1]))] = other
    return spaces.Box(low, high, shape, dtype), pair


@given(close_pairs(), st.sampled_from(["", *READINGS]), st.integers(1, 2), st.booleans())
def test_different_observations_are_different_inputs(drawn, reading, stack, flatten):
    space, pair = drawn
    is_float = space.dtype.kind == "f"
    merges = reading in ("rounded", "planes") or (reading == "picture" and is_float)
    read = (reading,) if reading and not merges and can_read(space, reading, "auto") else ()
    view = view_of(space, read=read, stack=stack, flatten=flatten)
    inputs, obs = Preprocessor(view, NetworkSettings()), seen(view, pair)
    inputs.observe({name: part[None] for name, part in obs.items()})
    one, other = inputs({name: torch.from_numpy(part) for name, part in obs.items()})["obs"]
    assert (one - other).abs().max() > (0.1 if is_float else 0.001)


@pytest.mark.parametrize("shape", [(13, 15), (21, 23, 3), (37, 39)])
def test_convolutions_read_the_last_row_and_column(shape):
    pair = np.full((2, *shape), 100, np.uint8)
    pair[1, -1, -1] = 255
    view = view_of(spaces.Box(0, 255, shape, np.uint8))
    obs = seen(view, pair)
    settings = NetworkSettings(network="nature" if shape[0] > 36 else "small")
    tensors = {name: torch.from_numpy(part) for name, part in obs.items()}
    for pad in (True, False):
        torch.manual_seed(0)
        network = ActorCritic(view, replace(settings, pad=pad))
        value = network(tensors, torch.zeros(2, 0), torch.ones(1, 2, dtype=torch.bool))[1]
        assert (abs(value[0] - value[1]) > 1e-7) == pad
    network = FlatNetwork(view, FlatNetworkSettings(), obs)
    start = network.first_weights(np.random.default_rng(0).standard_normal(network.size))
    one, other = BatchedForward(network, start[None]).outputs(obs)
    assert not np.allclose(one, other)


@pytest.mark.parametrize(
    ("shape", "planes"),
    [((8, 8, 111), 111), ((6, 7, 2), 2), ((2, 6, 7), 2), ((111, 8, 8), 111), ((20, 10, 7), 7)],
)
def test_a_grids_planes_are_found(shape, planes):
    assert shape[grid_axes(shape, "auto")[0]] == planes


class Cue(gymnasium.Env):
    """The answer is in the last cell of a table, as `centre` plus or minus `size`."""

    action_space = spaces.Discrete(3)

    def __init__(self, shape, dtype, centre, size):
        bounds = (0, 1) if 0.1 < centre < 1 else (0, 3) if dtype is np.uint8 else (-np.inf, np.inf)
        self.observation_space = spaces.Box(*bounds, shape, dtype)
        self.centre, self.size = centre, size

    def reset(self, *, seed=None, options=None):
        self.cue = np.random.default_rng(seed).integers(3)
        table = np.full(self.observation_space.shape, float(self.centre))
        table.reshape(-1)[-1] += (self.cue - 1) * self.size
        self.table = table.astype(self.observation_space.dtype)
        return self.table, {}

    def step(self, action):
        return self.table, float(action == self.cue), True, False, {}


@pytest.mark.parametrize(
    ("table", "game", "algo"),
    [
        (((12, 15), np.float32, 0.502, 0.001), {}, {}),
        (((12, 15), np.float32, 0.502, 0.001), {"flatten": True}, {}),
        (((2,), np.float64, 1.7e9, 1), {}, {}),
        (((2,), np.int64, 1.7e12, 1), {}, {}),
        (((2,), np.float32, 0, 1e-7), {}, {}),
        (
            ((2,), np.float64, 1.7e9, 1),
            {},
            {"fused": True, "shared": True, "layer_norm": False, "lr": 0.01},
        ),
        (((5, 5), np.uint8, 1, 1), {}, {"network": "board"}),
    ],
)
def test_a_small_difference_is_learned(table, game, algo):
    cue, settings = partial(Cue, *table), {"epochs": 4, "lr": 0.003} | algo
    steps = 1500 if game or len(table[0]) == 1 or algo else 5000  # a convolution needs more
    run = quick_train(cue, steps, game_settings=game, algo_settings=settings)
    assert playfield.evaluate(run.path, cue, game_settings=HERE).mean == 1
    if "network" in algo:
        assert (32, 4, 7, 7) in [array.shape for array in weights(run.path).values()]


@pytest.mark.parametrize("read", [(), ("picture",), ("codes",), ("categories",)])
def test_a_value_outside_its_space_is_refused_and_not_clipped(read):
    with pytest.raises(playfield.PlayfieldError, match=r"values from .* to \d+, and its space"):
        quick_train(partial(Cue, (12, 15), np.uint8, 9, 1), game_settings={"read": read})


@pytest.mark.parametrize(
    ("space", "reading"),
    [
        (spaces.Box(-1, 2, (5, 7), np.int8), "codes"),
        (spaces.MultiDiscrete(np.full((4, 5, 2), 3)), "codes"),
        (spaces.MultiBinary((6, 7, 3)), "planes"),
        (spaces.Box(-9, 9, (2, 6, 7)), "heatmap"),
    ],
)
@pytest.mark.parametrize("network", [{"network": "grid", "channels": (16, 16)}, {}])
def test_compiled_planes_are_torchs(space, reading, network):
    space.seed(0)
    view = view_of(space, read=(reading,), stack=2)
    (stage,) = Preprocessor(view, NetworkSettings(**network))
    values = torch.from_numpy(seen(view, np.stack([space.sample() for _ in range(3)]))["obs"])
    assert np.array_equal(stage.pixels(values).frames, stage(values))
