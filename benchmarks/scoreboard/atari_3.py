"""Atari-3's estimate of the median human-normalised score, at the end and on the way there."""

import csv
import statistics
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from benchmarks import measure
from benchmarks.scoreboard.entries import Entry
from playfield.api.atari_5 import WEIGHTS, estimates
from playfield.arena.statistics import human_normalised

STEPS, GAMES, _POINTS = 7_000_000, 20, 16


def estimate(scores: dict[str, float]) -> float:
    of_human = {game: human_normalised(game, score) for game, score in scores.items()}
    return estimates(defaultdict(float, of_human))["Atari-3"]


def of_runs(runs: dict[str, Path], scores: dict[str, float], speed: float) -> Entry:
    """Times are the steps over `speed`, as each game goes at a pace of its own."""
    stretches = defaultdict(lambda: defaultdict(list))
    for game, run in runs.items():
        with (run / "episodes.csv").open(newline="") as file:
            for row in csv.DictReader(file):
                point = min(_POINTS, 1 + int(row["step"]) * _POINTS // STEPS)
                stretches[point][game].append(float(row["score"]))
    curve = [
        (
            point * STEPS / _POINTS / speed,
            estimate({game: statistics.fmean(own) for game, own in played.items()}),
        )
        for point, played in sorted(stretches.items())
        if len(played) == len(runs)
    ]
    return Entry(STEPS, STEPS / speed, speed, estimate(scores), curve=curve)


def trained() -> Entry:
    with ExitStack() as kept:
        runs = {
            game: kept.enter_context(measure.train(game, "--seed", 0, "--steps", STEPS))
            for game in WEIGHTS["Atari-3"]
        }
        return of_runs(
            {game: training.run for game, training in runs.items()},
            {game: training.evaluate(GAMES)["mean"] for game, training in runs.items()},
            statistics.harmonic_mean(training.speed for training in runs.values()),
        )
