"""PPO on games with a known answer."""

from functools import partial

import gymnasium
import numpy as np
import pytest
import torch

import playfield
from playfield.core.policy import Sight
from playfield.core.settings import as_values
from playfield.runs.config.resolve import resolve_config
from playfield.runs.config.sources import ConfigSource
from tests import probes
from tests.helpers import HERE, assert_same_runs, extras_of, quick_train, rows, weights


def learn(game, steps, **algo_settings):
    run = playfield.train(
        game, steps=steps, seed=0, cores=1, game_settings=HERE, algo_settings=algo_settings
    )
    return playfield.load(run.path)


def mean_score(agent, game, episodes=100):
    return playfield.evaluate(agent, game, episodes=episodes, game_settings=HERE).mean


def value_at(agent, number):
    yes, policy = np.ones(1, bool), agent._policy
    sight = Sight(
        obs={"obs": np.full((1, 1), number)},
        legal=None,
        fresh=yes,
        playing=yes,
        reward=np.zeros(1),
        seat=np.zeros(1, int),
        random=None,
    )
    return policy.act(sight, policy.start(1)).extras["value"].item()


@pytest.mark.parametrize("overlap", [False, True])
def test_a_time_limit_is_not_the_end_of_the_world(overlap):
    # One state pays 1 a step for ever, so its value is 1 / (1 - 0.9). Ending at the cut gives 2.6.
    game = partial(probes.Treadmill, 5, cut=True)
    agent = learn(
        game, 15_000, gamma=0.9, normalise_reward=False, lr=0.01, rollout=8, overlap=overlap
    )
    assert value_at(agent, 0) == pytest.approx(10, abs=0.2)


def test_a_game_over_is():
    agent = learn(probes.Counter, 15_000, gamma=0.5, normalise_reward=False, rollout=8)
    assert [value_at(agent, t) for t in range(3)] == pytest.approx([1.75, 1.5, 1], abs=0.05)


@pytest.mark.slow
def test_a_simulators_idle_steps_are_not_learned_from():
    def uneven():
        games = [partial(probes.Treadmill, length, cut=True) for length in (2, 3, 5, 7)]
        return gymnasium.vector.VectorWrapper(gymnasium.vector.SyncVectorEnv(games))

    agent = learn(uneven, 4000, gamma=0.5, normalise_reward=False, lr=0.01, rollout=8)
    assert value_at(agent, 0) == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize(
    "game",
    [probes.NestedQuiz, probes.PictureQuiz, probes.FarQuiz, probes.MixedQuiz, probes.MaskedQuiz],
)
@pytest.mark.slow
def test_the_defaults_learn_unusual_spaces(game):
    assert mean_score(learn(game, 16_000), game) >= 0.9


@pytest.mark.slow
def test_memory_works_with_pictures_masks_and_mixed_actions_at_once():
    assert (
        mean_score(learn(probes.Everything, 16_000, memory="lstm", warmup=0), probes.Everything)
        >= 0.9
    )


def test_cue_recall_needs_memory_and_scores_the_same_however_it_is_played():
    assert mean_score(learn(probes.CueRecall, 8000), probes.CueRecall, 400) == pytest.approx(
        0.5, abs=0.08
    )
    agent = learn(probes.CueRecall, 20_000, memory="lstm")
    assert mean_score(agent, probes.CueRecall) == 1
    watched = playfield.watch(
        agent, probes.CueRecall, video="clip.gif", episodes=10, game_settings=HERE
    )
    assert watched.mean == 1
    # Two players taking turns, each with its own memory.
    players = [(playfield.load(agent._label), probes.CueRecall()) for _ in range(2)]
    for seed in range(10):
        seen = [env.reset(seed=seed + 50 * i)[0] for i, (_, env) in enumerate(players)]
        for player, _ in players:
            player.reset()
        for _ in range(5):
            results = [
                env.step(player.act(obs)) for (player, env), obs in zip(players, seen, strict=True)
            ]
            seen = [result[0] for result in results]
        assert [result[1] for result in results] == [1, 1]


def test_cartpole_is_solved_and_its_agent_solves_gymnasiums():
    run = playfield.train("cartpole", seed=0)
    assert playfield.evaluate(run.path, "CartPole-v1").mean >= 475


def test_the_number_of_cores_does_not_change_an_overlapped_run():
    options = {"game_settings": {"workers": None, "max_steps": 30}, "threads": 1}
    assert_same_runs(*(quick_train("breakout", cores=cores, **options).path for cores in (1, 2)))


def test_the_users_own_network_learns_and_loads():
    def body(shape):
        return torch.nn.Sequential(
            torch.nn.Linear(shape[0], 32), torch.nn.ReLU(), torch.nn.Dropout()
        )

    run = playfield.train(probes.FarQuiz, steps=16_000, seed=0, network=body, game_settings=HERE)
    assert mean_score(playfield.load(run.path, network=body), probes.FarQuiz) >= 0.9
    assert playfield.load(run.path, network=body((1,))).steps == run.steps
    with pytest.raises(playfield.PlayfieldError, match=r"network=\.\.\."):
        playfield.load(run.path)
    with pytest.raises(playfield.PlayfieldError, match=r"network=\.\.\."):
        playfield.resume(run.path, game=probes.FarQuiz)
    with pytest.raises(
        playfield.PlayfieldError, match=r"failed on a batch of inputs of shape \(4,\)"
    ):
        quick_train("cartpole", network=body((1,)))


def test_init_loads_what_fits_and_lists_the_rest(warnings):
    source = weights(quick_train("Acrobot-v1", out="source").path)
    run = quick_train("cartpole", init="source", algo_settings={"lr": 0, "hidden": "64,64"})
    started = weights(run.path)
    middle = "towers.0.body.dense.3.weight"
    assert np.array_equal(started[middle], source[middle])
    assert all(name in warnings() for name in ("towers.0.body.dense.0.weight", "policy_head.bias"))
    assert middle not in warnings()


@pytest.mark.parametrize(
    "shape", [{"waves": 0, "combinations": 1, "distributional": False}, {"waves": 2}]
)
def test_init_keeps_a_network_that_is_not_the_presets(warnings, shape):
    source = weights(quick_train("pong", 64, out="source", algo_settings=shape).path)
    started = weights(quick_train("pong", 64, init="source", algo_settings={"lr": 0}).path)
    assert started.keys() == source.keys()
    assert all(np.array_equal(started[name], source[name]) for name in source if "weight" in name)
    assert not warnings()


def test_an_atari_agent_keeps_which_actions_share_buttons():
    mixing = weights(quick_train("pong", 64).path)["policy_head.mixing"]
    right, left, right_fire = 2, 3, 4
    assert mixing[right, right_fire] > 0.1 > mixing[left, right_fire]


def test_a_distributional_value_learns_what_a_game_pays():
    def game():
        return probes.Wheel((0.0, 40.0), length=2, cut=False)

    settings = {"distributional": True, "normalise_reward": False, "gamma": 0.5, "lr": 0.02}
    run = quick_train(game, 3000, algo_settings=settings | {"epochs": 4})
    values = [extras_of(run.path, state)["value"] for state in (0, 1)]
    assert values == pytest.approx([20, 40], rel=0.1)


def test_the_atari_recipe_learns_a_small_game_from_pixels():
    config, _ = resolve_config(ConfigSource(game={"name": "pong"}), [])
    view = {key: getattr(config.game_config.settings.view, key) for key in ("pixels", "stack")}
    run = playfield.train(
        probes.Catch,
        steps=64_000,
        seed=0,
        game_settings=HERE | view | {"copies": 32},
        algo_settings=as_values(config.algo_settings) | {"warmup": 1000},
    )
    assert mean_score(run.path, probes.Catch) >= 0.8


def test_the_kl_penalty_holds_the_policy_near_the_one_that_played():
    def drift(weight):
        settings = {"kl_weight": weight, "clip": 10, "epochs": 20, "warmup": 0, "overlap": False}
        run = quick_train("CartPole-v1", algo_settings=settings)
        return np.mean([float(row["kl"]) for row in rows(run.path / "metrics.csv") if row["kl"]])

    assert drift(100) < 0.2 * drift(0)


def test_weights_that_diverge_are_never_saved():
    with pytest.raises(playfield.PlayfieldError, match=r"diverged.*--algo.lr"):
        quick_train("Pendulum-v1", 5000, out="run", checkpoint_seconds=0, algo_settings={"lr": 1e9})
    assert all(np.isfinite(array).all() for array in weights("run").values())


@pytest.mark.parametrize("game", ["CartPole-v1", "Pendulum-v1"])
def test_a_cold_agent_samples_close_to_its_likeliest_action(game):
    def spread(temperature):
        settings = {"greedy": False, "temperature": temperature}
        agent = playfield.load(quick_train(game, algo_settings=settings).path)
        agent.reset(seed=0)
        obs, _ = gymnasium.make(game).reset(seed=0)
        return np.std([agent.act(obs) for _ in range(100)])

    assert spread(0.001) < 0.1 * spread(1)
