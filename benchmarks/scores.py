"""The shipped presets, scored over 100 games. Prints the rows of a Markdown table."""

import argparse
import statistics

from benchmarks import measure

# The flags after `playfield train`, and the score to reach.
TARGETS = {
    "Acrobot-v1": -85,
    "MountainCar-v0": -115,
    "Pendulum-v1": -185,
    "Hopper-v5 --algo ppo": 2400,
    "Reacher-v5 --algo ppo": -6,
    **{f"CartPole-v1 --algo {algo} --steps 100k": 475 for algo in ("dqn", "rainbow")},
    "CartPole-v1 --algo pqn": 475,
    "LunarLander-v3 --algo dqn --algo.hidden 128,128": 200,
    "LunarLander-v3 --algo rainbow --steps 400k --algo.hidden 128,128": 200,
    "LunarLander-v3 --algo pqn --steps 600k --game.copies 32": 200,
    "LunarLander-v3 --algo es --steps 4.5m --algo.cutoff 400 --algo.sigma 0.1 --algo.lr 0.05": 200,
    "MountainCar-v0 --algo dqn --algo.n-step 5": -110,
    "billiards --game.observation pixels": None,  # a third of a random player's collisions
}


def row(command: str, flags: list[str]) -> str:
    target = TARGETS[command] or measure.evaluate("random", 1000, "--game", "billiards")["mean"] / 3
    bare, scores, seconds = measure.bare_emulator_speed(1), [], []
    for seed in range(3):
        with measure.train(*command.split(), "--seed", seed, *flags) as training:
            scores.append(training.evaluate(100)["mean"])
        seconds.append(training.wall_seconds)
        if not measure.too_close_to_call(scores[0], target):
            break
    cells = (
        f"`{command}`",
        f"{training.steps:,}",
        f"{max(seconds):.0f} s",
        ", ".join(f"{score:.4g}" for score in scores),
        f"{statistics.median(scores):.4g}",
        f"{target:.4g}",
        f"{bare:,.0f}",
    )
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other flags go to `playfield train`."
    )
    parser.add_argument("--only", nargs="+", default=[""], help="the start of each game's name")
    arguments, rest = parser.parse_known_args()
    print("| game | steps | time | scores by seed | median | target | bare emulator |")
    print("|---" * 7 + "|")
    for name in TARGETS:
        if name.startswith(tuple(arguments.only)):
            print(row(name, rest), flush=True)
