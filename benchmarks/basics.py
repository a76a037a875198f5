"""How quickly the command answers, its memory over time, and LunarLander beside a peer."""

import statistics
import subprocess
import time

from benchmarks import measure, sb3


def start_up() -> None:
    for words in (["--help"], ["list", "algos"]):
        times = []
        for _ in range(5):
            start = time.perf_counter()
            subprocess.run([*measure.PLAYFIELD, *words], capture_output=True, check=True)
            times.append(time.perf_counter() - start)
        print(f"playfield {' '.join(words)}: {statistics.median(times):.2f} s")


def memory() -> None:
    with measure.train("pong", "--seed", 0, "--steps", "1e9", "--minutes", 10) as training:
        for minute in range(1, 11):
            peak = max(used for seconds, used in training.memory if seconds // 60 == minute - 1)
            print(f"minute {minute}: peak {peak / 1e6:.0f} MB")


def lunar_lander() -> None:
    with measure.train("LunarLander-v3", "--seed", 0) as training:
        games = [
            (float(row["seconds"]), float(row["score"])) for row in training.log("episodes.csv")
        ]
    ours = measure.seconds_to(200, games)
    if ours is None:
        raise SystemExit("Playfield never reached 200 on LunarLander-v3.")
    patience = 6 * ours
    peer, steps = sb3.lunar_lander_seconds(200, give_up_after=patience)
    theirs = f"{peer:.0f} s" if peer else f"not within {patience:.0f} s"
    print(
        f"LunarLander to 200: Playfield {ours:.0f} s, Stable-Baselines3 {theirs} ({steps:,} steps)"
    )


if __name__ == "__main__":
    measure.run_parts(__doc__, start_up, memory, lunar_lander)
