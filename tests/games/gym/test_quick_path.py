"""What is done a batch at a time, or ahead of time, comes to the same as doing it plainly."""

import os
import random
import time
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from playfield.api.games import plain_game_config
from playfield.core.actions import ActionLayout
from playfield.core.errors import GameError
from playfield.core.seeding import PerRowRng, derive
from playfield.games.build import inspect_game
from playfield.games.gym import generators
from playfield.games.gym.making import make_environment
from playfield.games.names import look_up
from tests import probes
from tests.helpers import HERE, REPOSITORY, for_training, reset, ruled, same_steps, step


def config(game, **settings):
    return plain_game_config(look_up(game), HERE | settings, ())


def test_restarting_ahead_changes_nothing_when_a_limit_ends_other_games_too():
    moves = np.random.default_rng(0).integers(2, size=(60, 12))
    settings = {"max_steps": 17, "noops": 2, "stack": 2, "stagger": 9, "episode_frames": 7}
    with (
        for_training("CartPole-v1", 12, 0, **settings) as here,
        for_training("CartPole-v1", 12, 2, **settings) as there,
    ):
        here.start(), there.start()
        mixed = 0
        for move in moves:
            a, b = step(here, move), step(there, move)
            assert same_steps(a, b)
            assert (a.final_obs is None) == (b.final_obs is None)
            assert a.final_obs is None or np.array_equal(a.final_obs["obs"], b.final_obs["obs"])
            mixed += bool(a.finished and len(set(a.finished.truncated)) == 2)
    assert mixed


@pytest.mark.parametrize(("fault", "cause"), [("raise", "no more"), ("exit", "exited with code 3")])
def test_a_restart_that_fails_unasked_is_still_put_down_to_the_reset(fault, cause):
    tester = os.getpid()

    class OneGame(probes.Counter):
        action = 0

        def reset(self, **options):
            if self.action == 1 and os.getpid() != tester:  # and not in the trial
                if fault == "exit":
                    os._exit(3)
                raise ValueError("no more")
            return super().reset(**options)

    with for_training(partial(OneGame, 12), 3, 1) as game:
        game.start()
        for _ in range(11):
            step(game)
        with pytest.raises(GameError, match=f"Copy 2 .* in the reset after its step 12: .*{cause}"):
            step(game, [0, 0, 1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_copies_may_share_the_buffer_that_they_return(dtype):
    class Shared(probes.Echo):
        buffer = np.zeros(1, dtype)

        def observe(self):
            self.buffer[0] = getattr(self, "action", 0)
            return self.buffer

    game = ruled(Shared, 3)
    reset(game)
    assert step(game, [4, 5, 6]).obs["obs"].ravel().tolist() == [4, 5, 6]


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ([256], "held 256"),
        ([1, 2], "shape"),
        (["a"], "not made of numbers"),
        ([[1], []], "numbers"),
    ],
)
def test_the_one_wrong_observation_in_a_batch_is_named(wrong, cause):
    class Lists(probes.Echo):
        observation_space = spaces.Dict(a=probes.box(1, low=0, high=255, dtype=np.uint8))

        def observe(self):
            return {"a": wrong if getattr(self, "action", 0) == 99 else [3]}

    game = ruled(partial(Lists, 1), 3)
    assert reset(game).obs["a"].ravel().tolist() == [3, 3, 3]
    with pytest.raises(GameError, match=f"Copy 1 .*'a' .*{cause}"):
        step(game, [0, 99, 0])


ACTION_SPACES = [
    spaces.Discrete(5, start=-2),
    spaces.Box(-1, 1, (2, 3)),
    spaces.Box(-1, 1, ()),
    spaces.Box(0, 1000, (2,), np.int32),
    spaces.MultiDiscrete([2, 3], start=[1, 5]),
    spaces.MultiBinary(3),
    spaces.Tuple([spaces.Discrete(3)]),
    spaces.Dict(a=spaces.Discrete(2), b=spaces.Box(0, 1, (2,))),
]


@given(st.sampled_from(ACTION_SPACES), st.integers(0, 1000))
def test_decoding_a_batch_is_decoding_each_row(space, seed):
    layout = ActionLayout(space)
    rows = layout.random(PerRowRng(derive(seed, "", 3)), None, np.ones(3, bool))
    assert repr(layout.decode_all(rows)) == repr([layout.decode(row) for row in rows])


@given(st.integers(0, 2**32), st.integers(0, 700))
def test_a_state_copied_from_memory_is_the_whole_state(seed, draws):
    generator = random.Random(seed)
    handle = generators._handle(generator)
    for _ in range(draws):
        generator.gauss()
    saved, expected = handle.get(), generator.getstate()
    generator.seed(0)
    handle.put(saved)
    assert generator.getstate() == expected


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("MiniGrid-DoorKey-5x5-v0", {}),
        ("MiniGrid-KeyCorridorS3R2-v0", {"agent_view_size": 5}),
        ("MiniGrid-Dynamic-Obstacles-6x6-v0", {}),
        ("BabyAI-UnlockPickup-v0", {}),
    ],
)
def test_minigrid_shows_what_its_own_code_would(name, arguments):
    env = make_environment(config(name, arg=arguments))
    core, moves = env.unwrapped, np.random.default_rng(0).integers(env.action_space.n, size=250)
    env.reset(seed=0)
    for move in moves:
        obs, _, terminated, truncated, _ = env.step(move)
        np.testing.assert_equal(obs, type(core).gen_obs(core))
        if terminated or truncated:
            env.reset()


def test_gymnasiums_own_games_have_no_wrappers():
    assert not isinstance(make_environment(config("CartPole-v1")), gymnasium.Wrapper)


def test_a_steps_cost_includes_its_share_of_the_resets(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    class Slow(probes.Counter):
        def reset(self, **options):
            clock[0] += 0.04
            return super().reset(**options)

        def step(self, action):
            clock[0] += 0.01
            return super().step(action)

    assert inspect_game(config(partial(Slow, 4))).step_seconds == pytest.approx(0.02, rel=0.1)
    assert clock[0] < 0.65


@pytest.mark.parametrize(
    "game",
    [
        partial(probes.counters, "NextStep"),
        "pettingzoo:classic/tictactoe_v3",
        f"{REPOSITORY}/examples/batched_game.py:Walk",
    ],
)
def test_every_kind_of_game_is_timed(game):
    assert inspect_game(config(game)).step_seconds > 0


def test_the_trial_finds_flags_and_shades_over_more_than_its_first_steps():
    picture = probes.box(12, 12, low=0, high=1)

    class Parts(probes.Counter):
        observation_space = spaces.Dict(
            flags=picture, late=probes.box(1), shades=picture, smooth=picture
        )

        def observe(self):
            values = {"flags": self.t % 2, "shades": self.t / 255, "smooth": self.t / 100}
            shown = {name: np.full((12, 12), x, np.float32) for name, x in values.items()}
            return shown | {"late": [self.t // 10]}

    found = inspect_game(config(partial(Parts, 25)))
    assert (found.binary, found.shaded) == (("flags",), ("shades",))
