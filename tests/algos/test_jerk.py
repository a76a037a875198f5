from itertools import groupby

import numpy as np

import playfield
from playfield.algos.jerk.attempt import Attempt, Pad
from playfield.algos.jerk.settings import JerkSettings
from playfield.algos.jerk.solutions import Solutions
from tests.helpers import assert_same_runs, rows

LEFT, RIGHT, JUMP = 1, 2, 4
PAD = Pad(LEFT, RIGHT, JUMP, 3)


def presses(attempt, steps, reward, **settings):
    rng = np.random.default_rng(0)
    for _ in range(steps):
        attempt.presses.append(attempt.choose(JerkSettings(**settings), PAD, rng))
        attempt.rewards.append(reward)
    return np.array(attempt.presses)


def runs(values):
    return [(int(value), len(list(group))) for value, group in groupby(values)]


def test_it_backs_off_only_after_a_run_that_earned_nothing():
    assert runs(presses(Attempt(0), 300, 1) & 3) == [(RIGHT, 300)]
    assert runs(presses(Attempt(0), 300, 0) & 3) == [
        (RIGHT, 100),
        (LEFT, 70),
        (RIGHT, 100),
        (LEFT, 30),
    ]


def test_a_jump_is_held_for_four_steps():
    jumps = [
        n for held, n in runs(presses(Attempt(0), 2000, 1, run_steps=2000) & JUMP)[:-1] if held
    ]
    assert {length % 4 for length in jumps} == {0}
    assert 0.25 < sum(jumps) / 2000 < 0.37  # 4 steps in every 13


def test_a_replay_ends_in_nothing_and_a_queue_in_hold_right():
    assert presses(Attempt(0, [5, 6], 1), 4, 0).tolist() == [5, 6, 0, 0]
    assert (presses(Attempt(0, [5], 1), 50, 0, queue=True)[1:] & RIGHT).all()


def test_a_solution_ends_at_the_first_peak_and_sinks_if_it_was_lucky():
    solutions = Solutions(2)
    solutions.explored([1, 2, 3, 4, 5], [1, 4, -2, 2, -5])
    solutions.explored([6], [4])
    assert (solutions.best().presses.tolist(), solutions.best().mean) == ([1, 2], 5)
    solutions.replayed(solutions.best().number, 1)
    assert solutions.best().presses.tolist() == [6]
    solutions.explored([7], [9])
    assert [solution.mean for solution in solutions.kept] == [4, 9]


def test_a_queue_keeps_the_paying_presses_and_its_record_fades():
    solutions = Solutions(2)
    solutions.queued([1, 2, 3], [60, 0, 40])
    solutions.queued([4], [90])
    assert (solutions.best().presses.tolist(), solutions.best().mean) == ([1, 3], 100 * 0.95**2)


def train(out, **options):
    settings = {"copies": 4, "sticky": 0, "max_steps": 150}
    return playfield.train(
        "runner", "jerk", steps=12_000, seed=0, out=out, game_settings=settings, **options
    ).path


def test_copies_share_their_solutions_and_the_agent_plays_each_levels_best():
    run = train("run", levels=["test-02", "test-04"], algo_settings={"replay": 1})
    games, results = rows(run / "episodes.csv")[-40:], playfield.evaluate(run, episodes=2).levels
    for result in results:
        own = [game for game in games if game["level"] == result.level]
        assert len({game["copy"] for game in own}) == 4
        assert {float(game["score"]) for game in own} == {result.mean}


def test_it_resumes_exactly():
    playfield.resume(broken := train("broken", callback=lambda now: now.steps < 5000))
    assert_same_runs(broken, train("whole"))


def test_a_game_with_no_pad_is_refused(cli):
    assert "jerk needs a pad" in cli("train", "cartpole", "--algo", "jerk").err
