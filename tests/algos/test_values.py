"""What every learner of action values must get right, on games with known answers."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

import playfield
from playfield.runs.store.checkpoints import CHECKPOINT
from tests import probes
from tests.helpers import HERE, assert_same_runs, extras_of, rows

NETWORKS = ["dqn", "rainbow", "pqn", "decision-values"]
QUICK = {"minibatch": 64, "update_every": 16, "target_every": 100, "learn_after": 200, "lr": 0.003}


def train(game, algo, steps, out=None, game_settings=None, callback=None, **settings):
    quick = {"qtable": {}, "pqn": {"rollout": 8, "lr": 0.005, "minibatch": 64}}.get(algo, QUICK)
    return playfield.train(
        game,
        algo,
        steps=steps,
        seed=0,
        cores=1,
        out=out,
        callback=callback,
        game_settings=HERE | (game_settings or {}),
        algo_settings=quick | settings,
    ).path


def score(run, game, **options):
    return playfield.evaluate(run, game, game_settings=HERE, **options).mean


@pytest.mark.parametrize("algo", [*NETWORKS, "qtable"])
def test_a_time_limit_is_not_the_end_of_the_world(algo):
    run = train(probes.Wheel, algo, 9000, gamma=0.9)
    assert extras_of(run, 0)["values"].max() == pytest.approx(10, abs=0.5)


@pytest.mark.parametrize("algo", [*NETWORKS, "qtable"])
def test_a_game_over_is(algo):
    run = train(lambda: probes.Wheel(length=1, cut=False), algo, 3000, gamma=0.9)
    assert extras_of(run, 0)["values"].max() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("algo", "game"),
    [
        ("dqn", probes.PictureQuiz),
        ("dqn", probes.FarQuiz),
        ("rainbow", probes.MaskedQuiz),
        ("pqn", probes.NestedQuiz),
        ("pqn", probes.MixedQuiz),
        ("qtable", probes.MaskedQuiz),
    ],
)
@pytest.mark.slow
def test_any_spaces_are_learned(algo, game):
    settings = {"gamma": 0.0, "bins": 9} | ({} if algo == "qtable" else {"warmup": 0})
    run = train(game, algo, 8000, game_settings={"stack": 1}, **settings)
    assert score(run, game) > 0.95


@pytest.mark.parametrize("algo", ["dqn", "pqn"])
def test_with_memory_a_cue_is_recalled(algo):
    run = train(probes.CueRecall, algo, 10_000, memory="lstm", memory_size=16, sequence=8)
    assert score(run, probes.CueRecall) == 1


@pytest.mark.slow
def test_an_action_beyond_255_survives_replay():
    run = train(probes.Haystack, "dqn", 12_000, epsilon_end=1.0, prioritised=True)
    assert playfield.load(run).act(0) == 600


@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        ("rainbow", {"buffer": 300, "overlap": True, "memory": "lstm", "sequence": 2}),
        ("pqn", {"overlap": True}),
    ],
)
def test_a_resume_is_exact_with_everything_on(algo, settings):
    options = {"game_settings": {"copies": 4, "previous": True}, "rollout": 8, "bins": 2}
    if algo == "rainbow":
        options |= {"learn_after": 100, "update_every": 32, "gap": 0.5}
    whole = train(probes.Everything, algo, 1500, "whole", **options, **settings)
    broken = train(
        probes.Everything,
        algo,
        1500,
        "broken",
        callback=lambda now: now.steps < 900,
        **options,
        **settings,
    )
    playfield.resume(broken, game=probes.Everything)
    assert_same_runs(whole, broken)
    assert float(rows(broken / "metrics.csv")[-1]["epsilon"]) == pytest.approx(0.01)


@pytest.mark.parametrize("algo", ["dqn", "pqn"])
def test_a_saved_agent_keeps_its_epsilon_only_if_it_is_not_greedy(algo):
    def actions(greedy):
        agent = playfield.load(train("cartpole", algo, 1, greedy=greedy, epsilon_end=0.5))
        agent.reset(seed=0)
        return {int(agent.act(np.zeros(4, np.float32))) for _ in range(50)}

    assert (len(actions(True)), len(actions(False))) == (1, 2)


def test_the_table_reaches_the_true_values_from_random_play():
    settings = {"gamma": 0.9, "lr": 0.5, "schedule": "constant", "epsilon_end": 1.0}
    run = train(probes.Corridor, "qtable", 5000, **settings)
    values = np.array([extras_of(run, cell)["values"] for cell in range(4)])
    expected = [(0.6561, 0.729), (0.6561, 0.81), (0.729, 0.9), (0.81, 1)]
    np.testing.assert_allclose(values, expected, atol=1e-6)


def test_with_no_preset_the_table_finds_the_best_route():
    run = playfield.train("CliffWalking-v1", "qtable", steps=60_000, seed=0).path
    assert playfield.evaluate(run, episodes=2).scores == [-13, -13]


def test_evaluation_never_alters_the_table():
    agent = playfield.load(train(probes.Corridor, "qtable", 100, max_states=2))
    before = agent._policy.values.copy()
    playfield.evaluate(agent, probes.Corridor, epsilon=1, game_settings=HERE)
    assert np.array_equal(agent._policy.values, before)


def test_a_full_table_stops_growing_and_says_so(warnings):
    run = train(probes.Corridor, "qtable", 2000, max_states=2)
    assert float(rows(run / "metrics.csv")[-1]["states"]) == 2
    assert "--algo.max-states" in warnings()


def test_a_table_key_stands_for_the_whole_observation():
    def keyed():
        space = gymnasium.spaces.Dict(blur=probes.box(1), table_key=gymnasium.spaces.Discrete(5))
        return gymnasium.wrappers.TransformObservation(
            probes.Corridor(), lambda cell: {"blur": np.random.random(1), "table_key": cell}, space
        )

    run = train(keyed, "qtable", 2000)
    assert playfield.evaluate(run, keyed, game_settings=HERE).lengths == [4] * 30


@pytest.mark.parametrize(
    ("words", "cure"),
    [
        ("cartpole --algo qtable", "--algo dqn"),
        ("pong --preset nature --algo.buffer 1e9", "--algo.buffer"),
        ("cartpole --algo dqn --algo.buffer 10", "Raise it to"),
        ("Humanoid-v5 --algo pqn", "--algo ppo"),
        ("cleaner --game.weights 1,1,1", "playfield eval RUN --weights"),
        ("cleaner --algo dqn --game.weights cleen=1", "Did you mean clean"),
        ("cleaner --game.arg layout=round", "fixed, random"),
        ("cartpole --game.arg layout=random", "Leave out --game.arg"),
    ],
)
def test_what_cannot_work_is_refused_up_front(cli, tmp_path, words, cure):
    result = cli("train", *words.split())
    assert (result.status, list(tmp_path.iterdir())) == (2, [])
    assert cure in result.err


def test_the_nature_preset_trains_the_papers_network(cli):
    flags = ["--algo.buffer", 500, "--algo.learn-after", 64, "--steps", 128, "--out", "run"]
    assert cli("train", "pong", "--preset", "nature", *flags).status == 0
    first, last = map(CHECKPOINT.read, sorted(Path("run/checkpoints").glob("*.safetensors")))
    before, after = (state["learner"]["loop"]["network"]["weights"] for state in (first, last))
    assert all((before[name] != after[name]).any() for name in before if "weight" in name)
    assert sum(w.size for w in playfield.load("run")._file.policy["weights"].values()) == 1_687_207
