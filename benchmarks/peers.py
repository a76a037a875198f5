"""Small games beside Stable-Baselines3, and how quickly the command answers."""

import argparse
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


def cartpole() -> None:
    with measure.train("cartpole", "--seed", 0) as training:
        own, gymnasiums = training.evaluate(100), training.evaluate(100, "--game", "CartPole-v1")
    peer = sb3.cartpole_speed()
    print(
        f"cartpole: {training.speed:,.0f} steps/s, {training.speed / peer:.1f} times "
        f"Stable-Baselines3's {peer:,.0f}. After {training.seconds:.1f} s of training it scores "
        f"{own['mean']:.0f}, and {gymnasiums['mean']:.0f} on CartPole-v1."
    )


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
    parts = {"start-up": start_up, "cartpole": cartpole, "lunar-lander": lunar_lander}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    chosen = parser.parse_args().only
    print(f"bare emulator: {measure.bare_emulator_speed():.0f} Pong steps/s")
    for name in chosen:
        parts[name]()
