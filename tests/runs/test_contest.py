import json
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import quick_train, rows, start, wait_until

LEVELS = ["test-02", "test-04", "test-08"]
SCORE = ["contest", "score", "runner", "--levels", *LEVELS, "--json"]


def test_the_score_is_the_mean_of_all_games_then_of_the_levels(cli):
    result = cli(*SCORE, "--algo", "jerk", "--steps", 700, "--out", "out", "--cores", 1).json
    games = [
        [g for g in rows(f"out/{level}/episodes.csv") if int(g["step"]) <= 700] for level in LEVELS
    ]
    assert {game["copy"] for level in games for game in level} == {"0"}
    means = [np.mean([float(game["score"]) for game in level]) for level in games]
    assert [level["score"] for level in result["levels"]] == pytest.approx(means)
    assert result["score"] == pytest.approx(np.mean(means))


@pytest.mark.slow
def test_a_killed_contest_goes_on_to_the_same_table(cli):
    words = [*SCORE, "--algo", "jerk", "--steps", 1500]
    with start(*words, "--out", "broken") as process:
        wait_until(lambda: Path("broken/test-08/episodes.csv").exists())
        process.kill()
    assert (
        cli(*words, "--out", "broken").json["levels"]
        == cli(*words, "--out", "whole").json["levels"]
    )
    changed = cli(*words, "--out", "broken", "--seed", 1)
    assert (changed.status, "--seed 0, not 1" in changed.err) == (2, True)


def test_a_version_1_journal_is_taken_up(cli):
    Path("out").mkdir()
    done = {level: {"level": level, "score": 7.0, "episodes": 1, "final": 7.0} for level in LEVELS}
    Path("out/contest.json").write_text(
        json.dumps({"version": 1, "asked": {"--steps": 9}, "done": done})
    )
    assert cli(*SCORE, "--steps", 9, "--out", "out").json["score"] == 7


def test_an_agent_gets_as_many_games_as_fit_the_steps(cli):
    words = ["contest", "score", "cartpole", "--agent", "random", "--game.max-steps", 5, "--json"]
    assert cli(*words, "--steps", 203).json["levels"] == [
        {"level": "", "score": 5, "episodes": 40, "final": 5}
    ]


def test_a_learner_can_start_from_an_agent_and_an_unfinished_game_counts_if_it_is_the_only_one(cli):
    joint = quick_train("runner", 64, levels=["train"]).path
    words = ["--init", joint, "--steps", 8, "--algo.rollout", 8, "--cores", 1, "--out", "out"]
    levels = cli(*SCORE, *words).json["levels"]
    assert [level["episodes"] for level in levels] == [0] * 3
    assert any(level["score"] for level in levels)
    assert str(joint) in Path("out/test-02/config.toml").read_text()


def test_a_learner_that_cannot_play_the_game_leaves_nothing_behind(cli):
    result = cli("contest", "score", "cartpole", "--algo", "jerk", "--out", "out")
    assert (result.status, Path("out").exists()) == (2, False)


def test_an_edited_agent_is_scored_anew(cli):
    words = ["contest", "score", "cartpole", "--agent", "mine.py", "--steps", 200, "--json"]
    Path("mine.py").write_text("def act(obs): return 0")
    assert cli(*words).json["score"] < 12
    Path("mine.py").write_text("def act(obs): return int(obs[2] + obs[3] > 0)")
    again = cli(*words)
    assert (again.json["score"] > 100, "mine.py changed" in again.err) == (True, True)
