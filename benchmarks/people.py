"""TAMER with a scripted coach, the window's pace while it learns, and the Frogger script."""

import subprocess
import time
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np

from benchmarks import measure
from playfield.cli.main import main
from playfield.ui.window import Window


def coached() -> None:
    """At five decisions a second, 3,000 are ten minutes."""
    for game, script, steps in (
        ("MountainCar-v0", "mountain_car", 3000),
        ("bowling", "bowling", 4500),
    ):
        with TemporaryDirectory() as run:
            flags = (
                "--coach",
                f"examples/{script}.py",
                "--steps",
                steps,
                "--seed",
                0,
                "--out",
                run,
            )
            measure.command("teach", game, *flags)
            scores = measure.evaluate(run, 30), measure.evaluate("random", 30, "--game", game)
        print(game, " against random's ".join(map(measure.interval, scores)))


def frame_rate() -> None:
    """Bowling's 15 frames a second, under Xvfb, with a scripted key press twice a second."""
    drawn, draw = [], Window.draw

    def timed(window: Window, *arguments: object) -> None:
        draw(window, *arguments)
        drawn.append(time.perf_counter())
        if len(drawn) % 7 == 0:
            window._pressed.append("up" if len(drawn) % 2 else "down")

    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x800x24", "-nolisten", "tcp"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        TemporaryDirectory() as run,
    ):
        display = {"DISPLAY": f":{server.stdout.readline().strip()}"}
        with mock.patch.dict("os.environ", display), mock.patch.object(Window, "draw", timed):
            main(["teach", "bowling", "--steps", "150", "--out", run])
        server.terminate()
    gaps = np.diff(drawn) * 1000
    print(f"{1000 / gaps.mean():.1f} frames/s")
    print(f"gaps: 99% within {np.percentile(gaps, 99):.0f} ms, longest {gaps.max():.0f} ms")


def frogger() -> None:
    for agent in ("random", "examples/frogger.py"):
        print(agent, measure.interval(measure.evaluate(agent, 6, "--game", "frogger")))


if __name__ == "__main__":
    measure.run_parts(__doc__, coached, frame_rate, frogger)
