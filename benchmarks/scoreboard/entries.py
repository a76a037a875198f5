"""One timed run of Playfield or a peer, as the scoreboard keeps it."""

import contextlib
import functools
import os
import re
import signal
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from benchmarks import measure

PLAYFIELD, SB3, SAMPLE_FACTORY = "Playfield", "Stable-Baselines3", "Sample Factory"
SAMPLE_FACTORY_PYTHON = Path(".venv/sample-factory/bin/python")
_SAMPLE_FACTORY_SCRIPT = Path(__file__).with_name("sample_factory_atari.py")
_FRAMES_A_STEP = 4


@dataclass
class Entry:
    steps: int
    seconds: float
    """Start-up included."""
    speed: float
    """Steps a second once started."""
    score: float | None = None
    ci95: list[float] = field(default_factory=list)
    curve: list[tuple[float, float]] = field(default_factory=list)
    """Seconds since the command began, and the score in training."""
    bare: float = 0.0
    """The bare emulator's steps a second on Pong, by which machines are compared."""
    bare_on_game: float = 0.0
    """The same on the run's own game, where that is another."""


def thinned(games: list[tuple[float, float]], points: int = 30) -> list[tuple[float, float]]:
    """The mean of the games that ended in each stretch of time."""
    stretches: dict[int, list[tuple[float, float]]] = {}
    for game in games:
        stretches.setdefault(int(game[0] / games[-1][0] * (points - 0.01)), []).append(game)
    return [(each[-1][0], statistics.fmean(s for _, s in each)) for each in stretches.values()]


def _lately(games: list[tuple[float, float]]) -> float | None:
    return statistics.fmean(score for _, score in games[-30:]) if games else None


@functools.cache
def _compile_kernels(*words: object) -> None:
    """The first run after an install compiles them, which no later run has to."""
    with measure.train(*words, "--steps", "3k"):
        pass


def playfield(*words: object, seed: int = 0, games: int = 30, keep: Path | None = None) -> Entry:
    _compile_kernels(*words)
    began = time.time()
    with measure.train(*words, "--seed", seed) as training:
        result = training.evaluate(games) if games else {"mean": None, "ci95": []}
        start_up = (training.run / "config.toml").stat().st_mtime - began
        played = training.log("episodes.csv")
        if keep:
            keep.write_bytes((training.run / "agent.safetensors").read_bytes())
    return Entry(
        steps=training.steps,
        seconds=training.wall_seconds,
        speed=training.speed,
        score=result["mean"],
        ci95=result["ci95"],
        curve=thinned([(start_up + float(g["seconds"]), float(g["score"])) for g in played]),
    )


def sb3(game: str, minutes: float) -> Entry:
    start = time.perf_counter()
    from benchmarks import sb3

    steps, speed, games = sb3.atari(game, start, 60 * minutes)
    return Entry(steps, time.perf_counter() - start, speed, _lately(games), curve=thinned(games))


def sb3_cartpole() -> Entry:
    from benchmarks import sb3

    return Entry(0, 0, sb3.cartpole_speed())


def sample_factory(game: str, minutes: float) -> Entry:
    """Its own Atari example, with a worker for each of two cores and its usual eight games."""
    flags = f"--env=atari_{game} --device=cpu --seed=0 --num_workers=2 --num_envs_per_worker=4"
    with TemporaryDirectory() as folder, TemporaryFile("w+") as output:
        began = datetime.now()
        words = [SAMPLE_FACTORY_PYTHON, _SAMPLE_FACTORY_SCRIPT, *flags.split()]
        words.append(f"--train_dir={folder}")
        # Its own --train_for_seconds never ends a run, and its workers outlive their parent.
        with subprocess.Popen(words, stdout=output, stderr=output, process_group=0) as process:
            try:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(60 * minutes)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        log = output.read()

    def logged(pattern: str) -> list[tuple[float, float]]:
        found = re.findall(r"\[(\d{4}-[\d :,-]+)\]\[\d+\] .*" + pattern, log)
        return [((datetime.fromisoformat(at) - began).total_seconds(), float(x)) for at, x in found]

    # The count moves once an update, so the speed is taken between the reports in which it moved.
    counts = {frames: at for at, frames in reversed(logged(r"Total num frames: ([1-9]\d*)"))}
    if len(counts) < 2:
        raise SystemExit(f"Sample Factory made too few updates to be timed:\n{log[-2000:]}")
    first, last = min(counts), max(counts)
    speed = (last - first) / _FRAMES_A_STEP / (counts[last] - counts[first])
    games = logged(r"Whole game: (-?[\d.]+)")
    steps = int(last) // _FRAMES_A_STEP
    return Entry(steps, counts[last], speed, _lately(games), curve=thinned(games))
