"""What a game with no preset gets."""

import tomllib
from dataclasses import replace
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import playfield
from playfield.algos.common.returns import Horizon
from playfield.games import build
from playfield.runs import session
from playfield.runs.config import resolve
from playfield.runs.config.sources import ConfigSource
from tests import probes
from tests.helpers import HERE, assert_same_runs, for_training, quick_train, rewards
from tests.probes import box

THREE = spaces.Discrete(3)


def showing(space, actions=THREE, sample=None):
    class Game(gymnasium.Env):
        observation_space, action_space = space, actions

        def reset(self, *, seed=None, options=None):
            space.seed(0)
            return (sample or space.sample)(), {}

        def step(self, action):
            return (sample or space.sample)(), 0.0, False, False, {}

    return Game


@pytest.fixture
def resolved(monkeypatch):
    def run(game, seconds=1e-5, algo=None, own_network=False, **run):
        def timed(config):
            return replace(build.inspect_game(config), step_seconds=seconds)

        monkeypatch.setattr(resolve, "inspect_game", timed)
        flags = ConfigSource(run, {"name": game, **HERE}, algo or {})
        return resolve.resolve_config(flags, [], own_network=own_network)[0]

    return run


def on_shades():
    return np.full((60, 60, 3), 7 / 255, np.float32)


@pytest.mark.parametrize(
    ("game", "kind", "read"),
    [
        (showing(box(11)), "list", ["numbers"]),
        (showing(spaces.Discrete(9)), "list", ["categories"]),
        (showing(box(5, 6)), "table", ["entities"]),
        (showing(spaces.Box(0, 3, (10, 10), np.uint8)), "grid", ["codes"]),
        (showing(spaces.Box(0, 3, (30, 20), np.uint8)), "grid", ["codes"]),
        (showing(spaces.Box(0, 1, (10, 10, 4), bool)), "grid", ["planes"]),
        (
            showing(box(8, 8, 3, low=0, high=1), sample=lambda: np.ones((8, 8, 3))),
            "grid",
            ["planes"],
        ),
        (showing(box(8, 8, 3, low=0, high=1)), "grid", ["heatmap"]),
        (
            showing(spaces.Dict(a=spaces.MultiBinary((6, 7)), b=box(2))),
            "grid",
            ["codes", "numbers"],
        ),
        (showing(spaces.Box(0, 255, (90, 70, 3), np.uint8)), "image", ["picture"]),
        (showing(box(60, 60, 3, low=0, high=1), sample=on_shades), "image", ["picture"]),
        (showing(box(60, 60, 3, low=0, high=1)), "image", ["heatmap"]),
    ],
)
def test_the_kind_and_the_reading_follow_from_the_spaces(resolved, game, kind, read):
    config = resolved(game)
    assert config.run.defaults == f"quick-{kind}"
    assert list(config.game_config.settings.view.read) == read
    assert not config.game_config.settings.view.grey
    assert quick_train(game, 64, defaults=config.run.defaults).status == "finished"


def test_a_slow_game_gets_replay_unless_the_request_needs_ppo(resolved):
    game = showing(box(4))
    assert (resolved(game, 0.03).algo, resolved(game, 0.03, {"n_step": 2}).algo) == ("dqn", "dqn")
    assert resolved(game, 0.03, {"clip": 0.1}).algo == "ppo"
    assert resolved(game, 0.03, own_network=True).algo == "ppo"
    assert resolved(showing(box(4), box(1, low=-1, high=1)), 0.03).algo == "sac"
    assert resolved(showing(box(4), box(1)), 0.03).algo == "ppo"
    assert resolved(game, defaults="Slow-List").algo == "dqn"
    with pytest.raises(playfield.PlayfieldError, match="Did you mean quick-grid"):
        resolved(game, defaults="quick-gird")


def test_a_network_of_the_users_own_gets_grids_flat(resolved):
    config = resolved(showing(spaces.Box(0, 3, (10, 10), np.uint8)), own_network=True)
    assert config.game_config.settings.view.read == ("numbers",)


def test_copies_and_rollouts_shrink_to_a_small_budget_but_never_the_users_own(resolved):
    def batch(**options):
        config = resolved(showing(box(4)), **options)
        return config.game_config.settings.vector.copies, config.algo_settings.rollout

    assert (batch(), batch(steps=200_000), batch(steps=1000)) == ((128, 64), (16, 64), (8, 32))
    assert batch(minutes=0.05)[0] < 128
    assert batch(steps=1000, algo={"rollout": 100}) == (8, 100)


def test_alphazero_plays_fewer_games_at_once_where_few_would_end(resolved):
    def sizes(**options):
        config = resolved("openspiel:hex(board_size=5)", algo={"name": "alphazero"}, **options)
        return config.game_config.settings.vector.copies, config.algo_settings.reuse

    assert (sizes(steps=10**6), sizes(steps=40_000)) == ((256, 4), (32, 12))
    assert (sizes(minutes=10), sizes(minutes=3, seconds=3e-4)) == ((256, 4), (16, 12))


def test_the_default_budget_gives_way_to_the_clock_and_is_recorded(monkeypatch):
    monkeypatch.setattr(session, "cap_budget", lambda _, steps, minutes: min(steps, 300))
    run = quick_train(probes.Counter, None)
    stored = tomllib.loads((run.path / "config.toml").read_text())
    assert (stored["steps"], stored["defaults"]) == (300, "quick-list")
    assert_same_runs(
        run.path, playfield.train(probes.Counter, config=run.path / "config.toml").path
    )


def test_train_and_check_say_how_the_game_is_read(cli):
    game = f"{probes.__file__}:NestedQuiz"
    for said in (cli("check", game).out, cli("train", game, "--steps", 1).err):
        for words in (
            "Defaults: quick-table",
            "'noise': Box 2x3, read as a table with a row for each entity",
            "'deep.0': Discrete, read as categories",
            "Learner: ppo",
        ):
            assert words in said


class Lock(gymnasium.Env):
    """Only twelve right moves in a row pay. A wrong one goes back to the start."""

    observation_space, action_space = spaces.Discrete(13), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.place = self.steps = 0
        return 0, {}

    def step(self, action):
        self.place = self.place + 1 if action == self.place**2 % 3 else 0
        self.steps += 1
        return self.place, float(self.place == 12), self.place == 12, self.steps == 40, {}


def test_a_sparse_reward_is_found_without_being_asked():
    run = playfield.train(Lock, steps=50_000, seed=0, game_settings=HERE)
    assert playfield.evaluate(run.path, Lock, episodes=1, game_settings=HERE).mean == 1


def test_novelty_is_paid_once_a_game_and_only_until_rewards_come():
    with for_training(Lock, novelty_bonus=1) as game:
        game.start()
        assert rewards(game, [0, 1, 0, 0, 1]) == [1, 1, 0, 0, 0]
        way = [place**2 % 3 for place in range(12)]
        assert rewards(game, way[2:]) == [1] * 10
        assert rewards(game, way[:3]) == [0] * 3


def test_a_slow_games_horizon_follows_its_length_unless_gamma_is_given(resolved):
    def shortens(**algo):
        return resolved(showing(box(4)), seconds=0.1, algo=algo).algo_settings.shorten_horizon

    assert (shortens(), shortens(gamma=0.99)) == (True, False)
    horizon, gammas = Horizon(2), []
    for t in range(1, 91):
        fresh = np.array([t % 10 == 0, t % 30 == 0])
        horizon.observe([SimpleNamespace(moved=np.ones(2, bool), fresh=fresh)])
        gammas.append(horizon.gamma)
    assert (gammas[0], gammas[29], gammas[-1]) == pytest.approx((0.8, 0.9, 0.9))
