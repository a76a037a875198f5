"""A game follows its seed, whichever generator it draws from."""

import random
from functools import partial
from random import gauss

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

import playfield
from playfield.api.games import check
from tests.helpers import HERE, assert_same_runs, quick_train, reset, rewards, ruled, step

RNG, LEGACY = np.random.default_rng(1), np.random.RandomState(1)


class Raffle(gymnasium.Env):
    """Pays three numbers from 0 to 1, and ignores its seed."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.t = 0
        return 0, {}

    def step(self, action):
        self.t += 1
        return 0, float(self.draw()), self.t == 3, False, {}


class Own(Raffle):
    def __init__(self):
        self.rng = np.random.default_rng(42)

    def draw(self):
        return self.rng.random()


class Deck:
    __slots__ = ("draw",)

    def __init__(self):
        rng = random.Random(42)
        self.draw = lambda: rng.random()


class Nested(Raffle):
    def __init__(self):
        self.parts = {"decks": [Deck()]}

    def draw(self):
        return self.parts["decks"][0].draw()


class Lazy(Own):
    def __init__(self):
        self.rng = None

    def reset(self, **options):
        self.rng = self.rng or np.random.RandomState(42)
        return super().reset(**options)


class OnTheClass(Own):
    rng = np.random.default_rng(42)

    def __init__(self):
        pass


class Keywords(Raffle):
    def reset(self, **kw):
        gymnasium.Env.reset(self, **kw)
        return super().reset()

    def draw(self):
        return self.np_random.random()


class NoSeed(Keywords):
    def reset(self):
        return Raffle.reset(self)


def imports_it_late(self):
    import random

    return random.random()


def raffle(draw, **members):
    return type("Game", (Raffle,), {"draw": draw, **members})


GAMES = {
    **{game.__name__: game for game in (Own, Nested, Lazy, OnTheClass, Keywords, NoSeed)},
    "random": raffle(lambda _: random.random()),
    "now and then": raffle(lambda self: 1.5 * random.random() if self.t != 2 else 0),
    "gauss": raffle(lambda _: gauss(0.5, 0.3)),
    "local import": raffle(imports_it_late),
    "np.random": raffle(lambda _: np.random.rand()),
    "module's": raffle(lambda _: RNG.random()),
    "module's legacy": raffle(lambda _: LEGACY.normal(0.5, 0.3)),
    "space": raffle(lambda self: self.prize.sample()[0], prize=spaces.Box(0, 1)),
    "torch": raffle(lambda _: torch.rand(())),
}


def scores(game, episodes=30, seed=0, **settings):
    options = {"episodes": episodes, "seed": seed, "game_settings": HERE | settings}
    return playfield.evaluate("random", game, **options).scores


@pytest.mark.parametrize("game", GAMES.values(), ids=GAMES)
def test_each_game_differs_and_follows_from_its_seed_alone(game):
    played = scores(game)
    assert len(set(played)) == 30
    assert np.mean(played) == pytest.approx(1.5, abs=0.3)
    assert scores(game, 3) == played[:3] != scores(game, 3, seed=1)
    assert scores(game, 40)[:30] == played  # in two rounds


@pytest.mark.parametrize("name", ["Own", "now and then", "np.random"])
def test_such_a_game_passes_its_check(name):
    assert "failed" not in {finding.result for finding in check(GAMES[name], HERE)}


def test_workers_change_nothing_and_a_run_resumes_exactly(warnings):
    game = raffle(lambda _: random.random() + np.random.rand())
    assert scores(game, 4, workers=2) == scores(game, 4)
    broken = quick_train(game, out="broken", callback=lambda now: now.steps < 100).path
    playfield.resume(broken, game=game)
    assert_same_runs(broken, quick_train(game, out="whole").path)
    assert not warnings()


def test_a_game_that_seeds_the_global_generator_gets_its_own_numbers():
    class Fixed(GAMES["now and then"]):
        def reset(self, **options):
            random.seed(5)
            return super().reset(**options)

    game, rng = ruled(Fixed, 2), random.Random(5)
    reset(game)
    assert rewards(game, [0] * 3) == [1.5 * rng.random(), 0, 1.5 * rng.random()]


def test_a_constructor_that_draws_is_seeded_too():
    class World(Raffle):
        def __init__(self):
            self.draw = partial(float, np.random.rand() + random.random())

    assert scores(World, 5) == scores(World, 5) != scores(World, 5, seed=1)
    assert len(set(scores(World, 5))) == 5


def test_the_programs_own_generators_are_left_alone():
    def draws(meanwhile):
        random.seed(0), np.random.seed(0)
        meanwhile()
        return random.random(), np.random.rand()

    game = raffle(lambda _: random.random() + np.random.rand())
    assert draws(lambda: scores(game, 2)) == draws(lambda: None)


@pytest.mark.parametrize(("kind", "workers"), [(SyncVectorEnv, 0), (AsyncVectorEnv, 1)])
def test_the_copies_in_a_vector_environment_differ_and_follow_the_seed(kind, workers):
    def vector():
        return kind([Own, Own, GAMES["np.random"], GAMES["np.random"]])

    with ruled(vector, workers=workers) as game:
        paid = [(reset(game), step(game).reward.ravel().tolist())[1] for _ in range(2)]
    assert paid[0] == paid[1]
    assert len(set(paid[0])) == 4


def test_seeds_fit_a_c_int():
    class Narrow(Own):
        def reset(self, *, seed=None, options=None):
            np.int32(seed)
            return super().reset()

    def pongs():
        import ale_py  # noqa: F401

        return gymnasium.make_vec("ALE/Pong-v5", 2, num_threads=1)

    assert len(set(scores(Narrow))) == 30
    with ruled(pongs) as game:
        assert reset(game, 2**32 - 2).fresh.all()
        assert reset(game, 2**31 - 1).fresh.all()
