"""`playfield train pong` with no options: its score, time, speed and memory, beside the peer."""

import argparse
import statistics
from pathlib import Path

from benchmarks import measure


def pong(seeds: list[int], keep: Path | None) -> None:
    scores, speeds = [], []
    for seed in seeds:
        before = measure.bare_emulator_speed()
        with measure.train("pong", "--seed", seed, keep=keep and keep / f"pong-{seed}") as training:
            bare = (before + measure.bare_emulator_speed()) / 2
            result, log = training.evaluate(30), training.log("metrics.csv")
        spent = {
            phase: sum(float(row[f"{phase}_seconds"] or 0) for row in log) / training.seconds
            for phase in ("game", "act", "learn", "checkpoint")
        }
        scores.append(result["mean"])
        speeds.append(training.speed)
        print(
            f"seed {seed}: score {measure.interval(result)} in {training.wall_seconds:.0f} s, "
            f"{training.speed:.0f} steps/s = {training.speed / bare:.2f} of the bare emulator's "
            f"{bare:.0f}, peak {max(used for _, used in training.memory) / 1e6:.0f} MB, "
            + ", ".join(f"{phase} {share:.1%}" for phase, share in spent.items()),
            flush=True,
        )
    from benchmarks import sb3

    peer, ours = sb3.pong_speed(), statistics.median(speeds)
    print(f"median score {statistics.median(scores):.1f}")
    print(f"Stable-Baselines3: {peer:.0f} steps/s. Playfield makes {ours / peer:.1f} times that.")


def memory() -> None:
    with measure.train("pong", "--seed", 0, "--steps", "1e9", "--minutes", 10) as training:
        for minute in range(1, 11):
            peak = max(used for seconds, used in training.memory if seconds // 60 == minute - 1)
            print(f"minute {minute}: peak {peak / 1e6:.0f} MB")
        print(f"{training.steps:,} steps")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--keep", type=Path, help="a folder to keep the runs in")
    parser.add_argument("--memory", action="store_true", help="only watch memory, for ten minutes")
    arguments = parser.parse_args()
    memory() if arguments.memory else pong(arguments.seeds, arguments.keep)
