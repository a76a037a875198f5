"""What the benchmarks share: the yardstick, and running Playfield as a user would."""

import argparse
import contextlib
import csv
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from ale_py import ALEInterface, LoggerMode, roms

PLAYFIELD = [sys.executable, "-m", "playfield"]


def bare_emulator_speed(seconds: float = 5.0, game: str = "pong") -> float:
    """Random steps of four frames a second, on one core, reading no screen."""
    ALEInterface.setLoggerMode(LoggerMode.Error)
    ale = ALEInterface()
    ale.setFloat("repeat_action_probability", 0.0)
    ale.loadROM(roms.get_rom_path(game))
    actions, rng = ale.getMinimalActionSet(), random.Random(0)
    steps, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        action = rng.choice(actions)
        for _ in range(4):
            ale.act(action)
        if ale.game_over():
            ale.reset_game()
        steps += 1
    return steps / elapsed


@dataclass(frozen=True)
class Training:
    run: Path
    steps: int
    seconds: float
    """From the first game step to the last."""
    wall_seconds: float
    """The whole command, start-up included."""
    memory: list[tuple[float, int]]
    """Seconds, and the resident bytes of the command and its workers."""

    @property
    def speed(self) -> float:
        return self.steps / self.seconds

    def log(self, name: str) -> list[dict[str, str]]:
        with (self.run / name).open(newline="") as file:
            return list(csv.DictReader(file))

    def evaluate(self, episodes: int, *flags: str) -> dict[str, Any]:
        return evaluate(str(self.run), episodes, *flags)


def evaluate(agent: str, episodes: int, *flags: str) -> dict[str, Any]:
    words = [*PLAYFIELD, "eval", agent, "--episodes", str(episodes), "--json", *flags]
    return json.loads(subprocess.check_output(words, stderr=subprocess.DEVNULL))["results"][0]


@contextlib.contextmanager
def train(*words: object, keep: Path | None = None) -> Iterator[Training]:
    with TemporaryDirectory() as folder:
        run, start, memory = keep or Path(folder), time.perf_counter(), []
        device = [] if "--device" in words else ["--device", "cpu"]  # or `auto` could take a GPU
        command = [*PLAYFIELD, "train", *map(str, words), *device, "--out", str(run), "--json"]
        with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with contextlib.suppress(psutil.NoSuchProcess):
                    used = sum(p.memory_info().rss for p in (process, *process.children()))
                    memory.append((time.perf_counter() - start, used))
                time.sleep(0.5)
            result = json.load(process.stdout)
        if "error" in result:
            raise SystemExit(result["error"])
        yield Training(run, result["steps"], result["seconds"], time.perf_counter() - start, memory)


def seconds_to(target: float, games: list[tuple[float, float]]) -> float | None:
    """When the mean of the last 100 (seconds, score) pairs first reached `target`."""
    scores = [score for _, score in games]
    ends = range(100, len(games) + 1)
    return next(
        (games[end - 1][0] for end in ends if sum(scores[end - 100 : end]) >= 100 * target), None
    )


def too_close_to_call(score: float, target: float) -> bool:
    """Whether seed 0's score needs two more seeds beside it."""
    return abs(score - target) <= 0.1 * abs(target)


def interval(result: dict[str, Any]) -> str:
    return "{:.4g} ({:.4g} to {:.4g})".format(result["mean"], *result["ci95"])


def command(*words: object) -> Any:
    """The JSON of any command."""
    line = [*PLAYFIELD, *map(str, words), "--json"]
    return json.loads(subprocess.check_output(line, stderr=subprocess.DEVNULL))


def run_parts(description: str | None, *parts: Callable[[], None]) -> None:
    """Those named on the command line, or all, each beside the bare emulator's speed."""
    by_name = {part.__name__.replace("_", "-"): part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=by_name, default=list(by_name))
    for name in parser.parse_args().only:
        print(f"{name}, with the bare emulator at {bare_emulator_speed(2):,.0f}:", flush=True)
        by_name[name]()
