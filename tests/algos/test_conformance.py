"""The suite that every learner passes. A new one is picked up from the registry, unless it is
only for some games."""

import gc
import tracemalloc

import pytest
import torch

import playfield
from playfield.algos.registry import ALGOS
from tests import probes
from tests.helpers import HERE, assert_same_runs, weights

APART = ("jerk", "level-generator", "tamer", "go-explore")
pytestmark = pytest.mark.parametrize("algo", [a for a in ALGOS if a not in APART])
ONLY_GAME = {"sac": "Pendulum-v1", "alphazero": "tictactoe"}
NEEDS = {
    "clone": {"teacher": "random", "algo_settings": {"reuse": 2}},
    "sac": {"algo_settings": {"learn_after": 1000, "update_every": 64}},
    "alphazero": {"algo_settings": {"simulations": 4, "play_simulations": 8, "reuse": 1}},
}


def train(game, algo, out, **options):
    options = {"steps": 3000, "seed": 0, "game_settings": HERE, **NEEDS.get(algo, {}), **options}
    return playfield.train(ONLY_GAME.get(algo, game), algo, out=out, **options).path


def plain_game(algo):
    return "Blackjack-v1" if algo == "qtable" else "cartpole"


@pytest.mark.slow
def test_a_seed_repeats_a_run_and_another_does_not(algo):
    game = plain_game(algo)
    assert_same_runs(train(game, algo, "a"), train(game, algo, "b"))
    first, other = weights("a"), weights(train(game, algo, "c", seed=1))
    assert any(first[name].tolist() != other[name].tolist() for name in first)


def test_a_restored_learner_carries_on_exactly(algo):
    game = "Blackjack-v1" if algo == "qtable" else "CartPole-v1"
    broken = train(game, algo, "broken", callback=lambda now: now.steps < 1500)
    assert playfield.resume(broken).status == "finished"
    assert_same_runs(broken, train(game, algo, "whole"))


def test_it_never_moves_illegally_in_training_or_once_loaded(algo):
    run = train(probes.MaskedQuiz, algo, "run")  # the game itself asserts
    game = ONLY_GAME.get(algo, probes.MaskedQuiz)
    result = playfield.evaluate(run, game, epsilon=0.5, game_settings=HERE)
    assert len(result.lengths) == 30
    assert algo in ONLY_GAME or set(result.lengths) == {10}


def test_the_saved_agent_is_the_one_that_was_evaluated(algo):
    run = train(plain_game(algo), algo, "run", eval_every=10**6, eval_episodes=5)
    best = playfield.load(run / "best.safetensors")
    assert playfield.evaluate(run, episodes=5, seed=1).mean == best._file.score


@pytest.mark.evaluates
def test_it_ends_by_scoring_the_agent_that_it_saved(algo):
    game, needs = ONLY_GAME.get(algo, probes.MaskedQuiz), NEEDS.get(algo, {})
    run = playfield.train(game, algo, steps=1, seed=0, game_settings=HERE, **needs)
    assert run.evaluation.games >= 5
    assert run.evaluation.ci95[0] <= run.evaluation.mean <= run.evaluation.ci95[1]


@pytest.mark.slow
def test_training_holds_on_to_no_more_memory_as_it_goes(algo):
    """NumPy reports its arrays to tracemalloc, and torch does not report its tensors."""
    counts = []

    def count(now):
        if now.steps >= 3000 * (1 + len(counts)):
            gc.collect()
            tensors = sum(type(thing) is torch.Tensor for thing in gc.get_objects())
            counts.append((tensors, tracemalloc.get_traced_memory()[0]))
            tracemalloc.start()

    try:
        train("Blackjack-v1", algo, "run", steps=12_000, callback=count)
    finally:
        tracemalloc.stop()
    assert counts[-1][0] <= counts[1][0]
    assert counts[-1][1] < counts[1][1] + 200_000
