import itertools

import numpy as np
import pytest

import playfield
from playfield.arena.statistics import bootstrap_interval, human_normalised
from playfield.core import limits
from tests import probes
from tests.helpers import HERE


def test_short_games_are_not_over_counted():
    lengths = itertools.cycle([1, 100])
    result = playfield.evaluate(
        "random",
        lambda: probes.Counter(next(lengths)),
        episodes=10,
        game_settings={"copies": 2, **HERE},
    )
    assert (sorted(result.scores), result.mean) == ([1] * 5 + [100] * 5, 50.5)


def test_scores_follow_the_seed_and_not_the_number_of_copies():
    def scores(copies, seed):
        return playfield.evaluate(
            "random", "CartPole-v1", seed=seed, game_settings={"copies": copies}
        ).scores

    assert scores(4, 0) == scores(4, 0) == scores(7, 0) != scores(4, 1)


def test_a_game_that_never_ends_stops_at_the_cap_and_says_so(cli, monkeypatch):
    monkeypatch.setattr(limits, "EVALUATION_STEPS", 50)
    game = ["--game", "tests.probes:Counter", "--game.arg", "length=-1"]
    assert "2 of 2 games were cut off" in cli("eval", "random", *game, "--episodes", 2).out


def test_the_interval_is_about_two_standard_errors():
    scores = np.random.default_rng(0).normal(10, 20, 400)
    error = scores.std() / 20
    assert bootstrap_interval(scores) == pytest.approx(
        scores.mean() + np.array([-1.96, 1.96]) * error, abs=0.15
    )
    assert bootstrap_interval(np.array([3.0])) == (3, 3)


def test_human_normalised_scores():
    assert [human_normalised("pong", score) for score in (-20.7, 14.6)] == [0, 1]
    assert human_normalised("cartpole", 500) is None
    result = playfield.evaluate("random", "pong", episodes=2, cores=1)
    assert result.human_normalised == pytest.approx(0, abs=0.06)


def test_the_worst_tenth_shows_a_risk_that_the_mean_hides(cli):
    result = cli("eval", "random", "--game", "ice-lake", "--json").json["results"][0]
    assert result["worst_tenth"] == pytest.approx(sum(sorted(result["scores"])[:3]) / 3)
