import itertools
from pathlib import Path

import numpy as np
import pytest

import playfield
from playfield.api.games import plain_game_config
from playfield.arena.evaluation import _comparable_with_people
from playfield.arena.statistics import bootstrap_interval, human_normalised, stratified_interval
from playfield.core import limits
from playfield.games.names import look_up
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


@pytest.mark.parametrize(
    ("game", "settings", "comparable"),
    [
        ("pong", {"fire_reset": True, "full_actions": True, "observation": "ram"}, True),
        ("ALE/Pong-v5", {}, True),
        *[
            ("pong", {key: value}, False)
            for key, value in {
                "max_steps": 50,
                "max_frames": 200,
                "frame_skip": 20,
                "sticky": 0.9,
                "noops": 5000,
                "mode": 1,
                "difficulty": 1,
                "end_points": [1],
                "end_lives": 0,
            }.items()
        ],
    ],
)
def test_only_unchanged_rules_are_compared_with_people(game, settings, comparable):
    assert _comparable_with_people(plain_game_config(look_up(game), settings).rules) == comparable


def test_the_gaps_between_levels_do_not_widen_the_interval():
    levels = np.random.default_rng(0).normal([[0], [1000], [5000], [9000]], 20, (4, 100))
    error = np.sqrt(levels.var(axis=1, ddof=1).mean() / 400)
    expected = levels.mean() + np.array([-1.96, 1.96]) * error
    assert stratified_interval(list(levels)) == pytest.approx(expected, abs=0.15)
    assert np.ptp(stratified_interval(list(levels[:, :1]))) > 0
    result = playfield.evaluate("hold-right", "runner", levels=["test-02", "test-04"], episodes=4)
    assert result.ci95 == stratified_interval([np.array(row.scores) for row in result.levels])


def test_repeated_games_count_once_and_the_other_seats_are_named(cli):
    Path("first.py").write_text("def act(obs, facts): return facts.legal[0]")
    words = ["eval", "first.py", "--game", "tictactoe", "--opponents", "first.py:act"]
    result = cli(*words, "--json").json["results"][0]
    assert (result["mean"], result["repeats"], result["opponents"]) == (0, 28, ["first.py:act"])
    assert np.ptp(result["ci95"]) > 1.5
    assert "random" in cli(*words[:-2]).out


def test_winning_every_game_leaves_some_doubt():
    result = playfield.evaluate("search:6", "connect-four", seed=1)
    assert (result.mean, result.repeats) == (1, 0)
    assert result.ci95 == pytest.approx((0.84, 1), abs=0.02)


def test_a_tiny_score_is_printed_and_only_a_game_that_draws_is_offered_a_video(cli):
    Path("tiny.py").write_text(
        "import gymnasium as gym, numpy as np\n"
        "class Tiny(gym.Env):\n"
        "    observation_space = action_space = gym.spaces.Discrete(2)\n"
        "    def __init__(self, draws=False): self.draws = draws\n"
        "    def reset(self, seed=None, options=None): return 0, {}\n"
        "    def step(self, action): return 0, 1e-5, True, False, {}\n"
        "    def render(self): return np.ones((8, 8, 3), np.uint8) if self.draws else None\n"
    )
    words = ["eval", "random", "--game", "tiny.py:Tiny", "--game.workers", 0]
    plain = cli(*words)
    assert ("1.00e-05" in plain.out, "--video" in plain.err) == (True, False)
    assert "--game.arg draws=True --video" in cli(*words, "--game.arg", "draws=true").err


def test_a_games_own_limit_holds_above_the_cap(monkeypatch):
    monkeypatch.setattr(limits, "EVALUATION_STEPS", 50)
    assert playfield.evaluate("random", "MountainCar-v0", episodes=2).lengths == [200, 200]
