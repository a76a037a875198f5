"""The contest table for runner, PPO on Airstriker, and what the socket costs."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

import retro_contest.local
from benchmarks import measure
from gym_remote.client import RemoteEnv

AIRSTRIKER = "retro:Airstriker-Genesis"


def table() -> None:
    """Its runs stay under runs/, so that it can go on after a stop."""
    joint = Path("runs/runner-joint")
    trained = measure.command(
        "train", "runner", "--levels", "train", "--seed", 0, "--out", joint, "--resume"
    )
    print(f"joint training: {trained['seconds']:.0f} s")
    players = [
        "--agent random",
        "--agent hold-right",
        "--algo jerk",
        "--algo ppo",
        f"--init {joint}",
    ]
    for flags in (*players, "--algo rainbow --levels test-01 test-02 test-03"):
        result = measure.command("contest", "score", "runner", "--steps", "100k", *flags.split())
        scores = " | ".join(f"{level['score']:,.0f}" for level in result["levels"])
        print(
            f"| {flags} | {result['score']:,.0f} | {result['final']:,.0f} | {scores} |", flush=True
        )


def airstriker() -> None:
    for agent in ("random", "examples/keep_firing.py"):
        print(agent, measure.interval(measure.evaluate(agent, 30, "--game", AIRSTRIKER)))
    with measure.train(AIRSTRIKER, "--seed", 0) as training:
        print(f"ppo {measure.interval(training.evaluate(30))} in {training.wall_seconds:.0f} s")


def _seconds(env: Any, steps: int) -> float:
    start = time.perf_counter()
    for number in range(steps):
        if env.step([number % 2] + [0] * 11)[2]:
            env.reset()
    return time.perf_counter() - start


def socket() -> None:
    """The two play the same steps in turns, so that drift in the machine's speed cancels out.

    One core can be slower than another for minutes, so client and server swap theirs at each turn.
    """
    with TemporaryDirectory() as folder:
        words = ["contest", "serve", AIRSTRIKER, "--socket", folder, "--seed", "0"]
        with psutil.Popen([*measure.PLAYFIELD, *words]) as server:
            envs = retro_contest.local.make("Airstriker-Genesis"), RemoteEnv(folder)
            envs[0].reset(seed=0)
            envs[1].reset()
            client, turns = psutil.Process(), []
            cores = client.cpu_affinity()
            for ours, theirs in (cores[:2], cores[1::-1]) * 50:
                client.cpu_affinity([ours])
                server.cpu_affinity([theirs])
                turns.append([_seconds(env, 50) for env in envs])
            client.cpu_affinity(cores)
            envs[1].close()
    here, served = (5000 / sum(seconds) for seconds in zip(*turns, strict=True))
    print(
        f"{served:.0f} steps/s served against {here:.0f} in process, which is {served / here:.1%}"
    )


if __name__ == "__main__":
    measure.run_parts(__doc__, table, airstriker, socket)
