"""The verdict, on made-up logs whose truth is known, and at the end of real runs."""

import json
import shlex
import tracemalloc
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from playfield.runs.progress import FinalEvaluation, Progress
from playfield.runs.store.history import sample_games
from playfield.runs.verdict import judge
from playfield.ui import progress
from tests import probes
from tests.helpers import PROBES, quick_train
from tests.runs.test_logs import WAYS, save_again

RUN, STEPS = Path("run"), 1_000_000


def write_run(score, length=None, truncated=0, level="", game="cartpole", algo="", **metrics):
    """The games end at even steps, unless they have lengths. The logged score lags, as it does."""
    score = np.asarray(score, float)
    length = np.full(len(score), STEPS // max(1, len(score))) if length is None else length
    step = np.cumsum(length)
    RUN.mkdir(exist_ok=True)
    algo = algo or "name = 'ppo'\nlr = 0.003\npersistence = 1\ngreedy = true"
    (RUN / "config.toml").write_text(f"steps = {STEPS}\n[game]\nname = '{game}'\n[algo]\n{algo}")
    games = np.broadcast_arrays(step, score, length, np.asarray(truncated, int), level)
    write_table("episodes.csv", "step,score,length,truncated,level", games)
    ends = np.unique(np.linspace(0, len(score), 51).astype(int))[1:]
    means = np.array([score[max(0, end - 100) : end].mean() for end in ends])
    others = [shape(ends / len(score)) for shape in metrics.values()]
    header = ",".join(["step,episodes,score", *metrics])
    write_table("metrics.csv", header, [step[ends - 1], ends, means, *others])
    return int(step[-1]) if len(step) else STEPS


def write_table(name, header, columns):
    rows = zip(*(column.tolist() for column in columns), strict=True)
    (RUN / name).write_text("\n".join([header, *(",".join(map(str, row)) for row in rows), ""]))


def final(mean, random, error=0.0, games=30):
    interval = (mean - 2 * error, mean + 2 * error)
    return FinalEvaluation(mean=mean, ci95=interval, games=games, random=random)


def noisy(shape, noise, games=1000, seed=0):
    return shape(np.linspace(0, 1, games)) + np.random.default_rng(seed).normal(0, noise, games)


def through(*points):
    return lambda t: np.interp(t, np.linspace(0, 1, len(points)), points)


def verdict_on(shape, noise=10, games=1000, seed=0, **options):
    """The agent ends where the curve does, and random play is where it starts."""
    rng, error = np.random.default_rng(seed + 1000), noise / 5**0.5
    evaluation = final(rng.normal(shape(1), error), rng.normal(shape(0), error), error, 5)
    return judge(RUN, write_run(noisy(shape, noise, games, seed), **options), evaluation)


CURVES = {
    "flat": (through(0, 0), "no better than random"),
    "worse": (through(0, -50, -50), "no better than random"),
    "straight": (through(0, 100), "still rising"),
    "annealed": (lambda t: 100 * (1 - (1 - t) ** 2), "still rising"),
    "late take-off": (through(*[0] * 8, 100), "still rising"),
    "plateau": (through(0, 100, 100, 100), "levelled off"),
    "small dip": (through(0, 100, 100, 100, 88), "levelled off"),
    "dip and recovery": (through(0, 100, 100, 100, 100, 20, 60, 80, 80), "levelled off"),
    "fall": (through(0, 100, 100, 30), "collapsed"),
    "early fall": (through(0, 100, 0, 0, 0, 0), "collapsed"),
    "last-minute fall": (through(0, *[100] * 30, 0, 0), "collapsed"),
}


@pytest.mark.parametrize("curve", CURVES)
@pytest.mark.parametrize("offset", [0, -1000])
def test_each_shape_of_curve_gets_its_verdict(curve, offset):
    shape, kind = CURVES[curve]
    kinds = {verdict_on(lambda t: shape(t) + offset, seed=seed).kind for seed in range(3)}
    assert kinds == {kind}


@pytest.mark.parametrize("games", [40, 400])
def test_noise_is_no_news(games):
    for curve, allowed in [("flat", "no better than random"), ("plateau", "levelled off")]:
        kinds = Counter(verdict_on(CURVES[curve][0], 30, games, seed).kind for seed in range(30))
        assert kinds[allowed] >= 28
        assert not kinds["collapsed"]


def test_rare_luck_is_not_skill():
    wins = np.random.default_rng(0).random(2000) < 0.02
    assert judge(RUN, write_run(wins), final(0, 0)).kind == "no better than random"


def test_a_few_unlucky_games_do_not_condemn_a_good_run():
    wins = np.random.default_rng(0).random(2000) < through(0, *[0.4] * 5)(np.arange(2000) / 2000)
    assert judge(RUN, write_run(wins), final(0, 0, games=5)).kind == "levelled off"
    verdict = judge(RUN, STEPS, final(0, 0, games=200))
    assert (verdict.kind, verdict.command) == (
        "no better than random",
        "playfield eval run --sample",
    )


@pytest.mark.parametrize("score", [0, -200])
def test_one_score_for_every_game_is_no_reward(score):
    verdict = judge(RUN, write_run([score] * 500, truncated=1), final(score, score))
    assert verdict.kind == "never rewarded"
    assert verdict.command == "playfield train --config run/config.toml --algo.persistence 100"


def test_a_run_that_was_perfect_from_its_start_was_rewarded():
    assert judge(RUN, write_run([500] * 500), final(500, 22)).kind == "levelled off"


def test_standing_still_is_not_winning():
    costs = through(-33, -8, -4, -2, -1)(np.linspace(0, 1, 500))
    assert judge(RUN, write_run(costs, truncated=1), final(-0.1, -33)).kind == "never rewarded"
    costs[:50:10] = 80
    verdict = judge(RUN, write_run(costs, truncated=costs < 0), final(-0.1, -33))
    assert (verdict.kind, "can pay 80.0" in verdict.reason) == ("never rewarded", True)


@pytest.mark.parametrize(("end", "spread"), [(-100, 0.1), (-5, 1)])
def test_a_game_of_costs_alone_can_be_played_well(end, spread):
    costs = noisy(through(-1000, *[end] * 4), 0) * np.exp(noisy(through(0, 0), spread))
    assert judge(RUN, write_run(costs, truncated=1), final(end, -1000)).kind == "levelled off"


def test_an_agent_at_the_ceiling_cannot_rise_though_its_training_score_does():
    length = noisy(through(20, 100, 450), 60).clip(8, 500).astype(int)
    steps = write_run(length, length, length == 500)
    assert judge(RUN, steps, final(497, 22, 1.5)).kind == "levelled off"
    assert judge(RUN, steps, final(440, 22, 10)).kind == "still rising"


def test_the_short_games_that_end_first_make_no_trend():
    """Each of many copies is still in its first game, so the run has logged no score."""
    steps = write_run(np.arange(8, 500), np.arange(8, 500))
    (RUN / "metrics.csv").write_text(f"step,episodes,score\n{steps},492,\n")
    assert judge(RUN, steps, final(300, 300, 20)).kind == "too short"


def test_a_change_in_the_mix_of_levels_is_no_trend():
    is_rich = np.random.default_rng(0).random(2000) < np.linspace(0, 1, 2000)
    scores = noisy(through(0, *[50] * 5), 5, 2000) + 100 * is_rich
    steps = write_run(scores, level=np.where(is_rich, "rich", "poor"))
    assert judge(RUN, steps, final(100, 50, 3, 200)).kind == "levelled off"


def test_a_population_that_wanders_has_not_collapsed_while_its_champion_stands():
    steps = write_run(noisy(through(0, 80, 20, 20), 10), algo="name = 'ns-es'")
    assert judge(RUN, steps, final(100, 0, 2)).kind == "levelled off"


@pytest.mark.parametrize(
    ("rating", "agent", "kind"),
    [
        (through(0, 900), 1, "still rising"),
        (through(0, 600, 600, 620), 1, "levelled off"),
        (through(0, 900, 900, 100), 0.5, "collapsed"),
        (through(0, -60, 20, 120), 0.05, "no better than random"),
    ],
)
def test_self_play_is_judged_by_its_rating(rating, agent, kind):
    steps = write_run(
        np.random.default_rng(0).choice([-1, 1], 2000), np.full(2000, 9), rating=rating
    )
    assert judge(RUN, steps, final(agent, 0, 0.02, 200)).kind == kind


@given(st.lists(st.sampled_from([-1e9, -1, 0, 0.5, 500]), max_size=60), st.floats(-1e3, 1e3))
def test_any_small_log_gets_a_verdict(scores, mean):
    verdict = judge(RUN, write_run(scores), final(mean, 0))
    assert verdict.kind == "too short" or len(scores) >= 20
    assert "nan" not in str(verdict)


@pytest.mark.parametrize("way", WAYS)
def test_logs_that_were_saved_again_get_the_same_verdict(way):
    steps = write_run(noisy(through(0, 100, 100, 30), 10, 300).round(2))
    before = judge(RUN, steps, final(30, 0))
    for name in ("episodes.csv", "metrics.csv"):
        save_again(RUN / name, way)
    assert (before.kind, judge(RUN, steps, final(30, 0))) == ("collapsed", before)


def test_a_long_log_is_sampled_without_losing_its_few_long_games():
    length = np.repeat([10, 10_000], [100_000, 100])
    steps = write_run(length, length)
    tracemalloc.start()
    games = sample_games(RUN, steps)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < (RUN / "episodes.csv").stat().st_size / 2
    assert (games["length"] == 10_000).sum() > 30


def test_the_advice_suits_the_run():
    flat, own = through(0, 0), "my game.py:Game"
    assert verdict_on(flat, game=own).command == "playfield check 'my game.py:Game'"
    assert verdict_on(flat, kl=through(1, 1)).command.endswith("--algo.lr 0.001")
    rising = verdict_on(through(0, 100), game=own)
    assert rising.command == "playfield resume run --steps 2000000 --trust-code"
    assert verdict_on(through(0, 100), game="python:Game").command is None


@pytest.mark.evaluates
def test_the_command_gives_the_verdict_and_its_advice_can_be_pasted(cli):
    words = "train", f"{PROBES}:Counter", "--steps", 256, "--game.copies", 4, "--game.workers", 0
    result = cli(*words, "--algo.rollout", 8, "--algo.persistence", 1, "--out", "my run")
    lines = result.out.splitlines()
    assert lines[1].startswith("Never rewarded: ")
    assert lines[-1].startswith("The saved agent scores ")
    _, _, *advised = shlex.split(result.err.splitlines()[-1])
    verdict = json.loads(cli(*advised, "--json").out)["verdict"]
    assert (verdict["kind"], verdict["command"]) == ("never rewarded", None)
    assert set(verdict) == {"kind", "reason", "advice", "command"}


@pytest.mark.evaluates
def test_a_run_has_a_verdict_just_where_it_has_an_evaluation():
    assert quick_train(probes.Counter, 4).verdict is None
    run = quick_train("cartpole", 4, evaluate=True)
    assert run.verdict.kind == "too short"
    assert run.verdict.command.startswith(f"playfield resume {run.path} --steps ")


@pytest.mark.parametrize("is_terminal", ["0", "1"])
def test_the_progress_line_shows_a_rating(is_terminal, monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", is_terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "_PLAIN_SECONDS", 0)
    now = {"path": RUN, "steps": 9, "episodes": 1, "seconds": 1, "score": 0, "done": 0.5}
    with progress.TrainingDisplay() as display:
        display(Progress(**now, metrics={"rating": 1234.4}, agent=None))
    assert "rating +1,234  score 0.00" in capsys.readouterr().err
