"""Hungry Geese in Kaggle's own engine: the exported agent's wins, then our kernel's agreement
and speed. `make .venv/kaggle` installs that engine apart, as it needs an older Gymnasium."""

import argparse
import random
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import measure
from playfield.games.builtin.geese import rules
from tests.games.builtin.kaggle_replay import assert_agrees


def kaggle_game(agents: list[str], seed: int) -> tuple[list[Any], float]:
    """A record of the game, and the seconds that the engine's own steps took."""
    from kaggle_environments import make

    random.seed(seed)
    env, seconds = make("hungry_geese"), 0.0
    untimed = env.step

    def timed(*arguments: Any) -> Any:
        nonlocal seconds
        start = time.perf_counter()
        result = untimed(*arguments)
        seconds += time.perf_counter() - start
        return result

    env.step = timed
    steps = env.run(agents)
    assert all(seat.status == "DONE" for seat in steps[-1]), "an agent failed"
    record = [
        [
            "".join((seat.action or "N")[0] for seat in step),
            step[0].observation["geese"],
            step[0].observation["food"],
            [seat.reward for seat in step],
            [seat.status != "ACTIVE" for seat in step],
        ]
        for step in steps
    ]
    return record, seconds


def kernel_speed(copies: int = 1024) -> float:
    """Steps a second, restarts included, of geese that never reverse."""
    state, everyone = rules.allocate(copies), np.ones(copies, bool)
    actions = np.random.default_rng(0).integers(2, size=(1000, copies, 4))
    reward, out = np.zeros((copies, 4)), np.ones((copies, 4), bool)
    for _ in range(2):  # the first time compiles
        start = time.perf_counter()
        for action in actions:
            rules.reset(state, out.all(axis=1))
            rules.step(state, action, everyone, reward, out)
    return actions[..., 0].size / (time.perf_counter() - start)


def report(run: Path, games: int) -> None:
    file = str(run / "main.py")
    subprocess.run(
        [*measure.PLAYFIELD, "export", run, "--format", "kaggle", "--out", file], check=True
    )
    firsts, steps, seconds = [], 0, 0.0
    for number in range(games):
        mixed = random.Random(number).choices(["greedy", "greedy", "random", file], k=4)
        agents = np.roll([file, *["greedy"] * 3], number).tolist() if number < games // 2 else mixed
        record, spent = kaggle_game(agents, number)
        assert_agrees(record)
        steps, seconds, scores = steps + len(record) - 1, seconds + spent, record[-1][3]
        if number < games // 2:
            firsts.append(scores.pop(number % 4) > max(scores))
    ours, theirs = kernel_speed(), steps / seconds
    print(
        f"First alone in {np.mean(firsts):.1%} of {len(firsts)} games against three greedy geese."
    )
    print(f"The kernel agrees at all {steps:,} steps of {games:,} games.")
    print(
        f"Steps a second: {ours:,.0f} against {theirs:,.0f}, which is {ours / theirs:,.0f} times."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", default=".venv/kaggle", help="where Kaggle's package is")
    parser.add_argument("--run", type=Path, help="a finished run, in place of training one")
    parser.add_argument("--games", type=int, default=1000)
    arguments = parser.parse_args()
    sys.path.append(arguments.engine)
    print(f"Bare emulator: {measure.bare_emulator_speed():,.0f}")
    if arguments.run:
        report(arguments.run, arguments.games)
    else:
        with measure.train("hungry-geese", "--seed", 0) as training:
            print(f"Trained in {training.wall_seconds:.0f} s.")
            report(training.run, arguments.games)
