"""Train each game with no flags, and print a line of JSON for each run."""

import argparse
import json
import time
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import gymnasium

from benchmarks import measure
from benchmarks.any_game import games, peer

_OWN = Path(games.__file__)


@dataclass(frozen=True)
class Entry:
    game: str
    target: float
    module: str = ""
    """What registers its id."""
    metric: str = ""
    """What is counted, if not the score."""
    arg: dict = field(default_factory=dict)
    flags: tuple = ()
    games: int = 100

    def make(self) -> gymnasium.Env:
        if self.game.startswith(str(_OWN)):
            return getattr(games, self.game.rpartition(":")[2])()
        if self.module == "minatar.gym":
            from minatar.gym import register_envs

            register_envs()
        name = f"{self.module}:{self.game}" if self.module else self.game
        return gymnasium.make(name, disable_env_checker=True, **self.arg)


SUITE = {
    "snake": Entry(f"{_OWN}:SnakeEnv", 20, metric="apples"),
    "cartpole": Entry(f"{_OWN}:cartpole", 475, games=30),
    "snake-grid": Entry(f"{_OWN}:SnakeGrid", 15, metric="apples"),
    "breakout": Entry("MinAtar/Breakout-v1", 28, "minatar.gym", games=30),
    "freeway": Entry("MinAtar/Freeway-v1", 55, "minatar.gym", games=10),
    "flappy": Entry(
        "FlappyBird-v0", 500, "flappy_bird_gymnasium", arg={"use_lidar": False}, games=20
    ),
    "doom": Entry("VizdoomBasic-v1", 70, "vizdoom.gymnasium_wrapper", games=50),
    "mountain-car": Entry("MountainCarContinuous-v0", 90, games=30),
    "door-key": Entry("MiniGrid-DoorKey-8x8-v0", 0.9, "minigrid", games=30),
    "lunar-lander": Entry("LunarLander-v3", 240, games=50),
    "highway": Entry("highway-fast-v0", 25, "highway_env", flags=("--minutes", 10), games=40),
}


def ours(entry: Entry, seed: int, minutes: float | None) -> dict:
    words = [word for key, value in entry.arg.items() for word in ("--game.arg", f"{key}={value}")]
    with closing(entry.make()) as env:
        bare = peer.bare_speed(env)
    flags = ("--minutes", minutes) if minutes else entry.flags
    with measure.train(entry.game, "--seed", seed, *words, *flags) as run:
        result = run.evaluate(entry.games, "--trust-code")
    score = result["metrics"][entry.metric] if entry.metric else result["mean"]
    figures = {"score": score, "target": entry.target, "steps": run.steps, "speed": run.speed}
    return figures | {"bare": bare, "seconds": run.wall_seconds}


def theirs(entry: Entry, seconds: float, threads: int) -> dict:
    start = time.perf_counter()
    with closing(entry.make()) as env:
        left = seconds - (time.perf_counter() - start)
        result = peer.ppo(env, left, min(entry.games, 30), entry.metric, threads)
    return result | {"seconds": seconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SUITE, default=list(SUITE))
    parser.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2])
    parser.add_argument("--minutes", type=float, help="in place of the default budget")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--peer-seconds", type=float, help="by default, our longest run's")
    parser.add_argument("--peer-threads", type=int, default=2)
    arguments = parser.parse_args()
    for name in arguments.only:
        runs = []
        for seed in arguments.seeds:
            runs.append(ours(SUITE[name], seed, arguments.minutes))
            print(json.dumps({"game": name, "seed": seed} | runs[-1]), flush=True)
        if not arguments.no_peer:
            seconds = arguments.peer_seconds or max(run["seconds"] for run in runs)
            result = theirs(SUITE[name], seconds, arguments.peer_threads)
            print(json.dumps({"game": name, "peer": "Stable-Baselines3"} | result), flush=True)
