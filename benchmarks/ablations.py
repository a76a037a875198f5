"""What each unusual part of the Atari recipe is worth: PPO without it, for the same time.

`time` finds how many steps a second each variant makes on this CPU. `train` gives each the steps
that it would make while the whole recipe makes `STEPS`. Those can then be played on any device.
"""

import argparse
import csv
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import playfield
from playfield.runs.config.resolve import resolve_config
from playfield.runs.config.sources import ConfigSource

STEPS = {"assault": 800_000, "ms-pacman": 800_000, "pong": 600_000}
WHOLE = "the whole recipe"
BASE = {"kl_weight": 1.0, "clip": 0.4}
"""Parts that the recipe has only for long or sticky runs."""
VARIANTS = {
    WHOLE: {},
    "frame differences": {"game.pixels": "unit"},
    "cosine pooling": {"waves": 0},
    "advantage filtering": {"subsample": 1.0},
    "KL penalty and wide clip": {"kl_weight": 0.0, "clip": 0.2},
    "HL-Gauss value": {"distributional": False},
    "K-FAC input half": {"precondition": False},
    "centred features": {"centre": False},
    "logits shared by buttons": {"combinations": 1.0},
    "policy gain": {"policy_gain": 1.0},
    "staggered starts": {"game.stagger": 0},
    "correlated exploration": {"persistence": 1.0},
    "Muon": {"optimiser": "adam", "lr": 0.001},
    "narrow dense layer": {"hidden": [256], "muon_every": 4},
    "short horizon": {"gamma": 0.99},
}


def train(game: str, changes: dict, steps: int, seed: int = 0, **options: object) -> dict:
    """With the CPU's recipe, on any device. The score is the mean of the training games that ended
    in the last tenth of the steps."""
    changes = BASE | changes
    own = {key.removeprefix("game."): x for key, x in changes.items() if key.startswith("game.")}
    algo = {key: x for key, x in changes.items() if not key.startswith("game.")}
    with TemporaryDirectory() as folder:
        flags = ConfigSource(
            {"steps": steps, "seed": seed, "device": "cpu"}, {"name": game, **own}, algo
        )
        (config := Path(folder, "config.toml")).write_text(resolve_config(flags, [])[0].to_toml())
        options = {"out": Path(folder, "run"), "evaluate": False, "progress": False} | options
        run = playfield.train(config=config, **options)
        with (run.path / "episodes.csv").open(newline="") as file:
            late = [float(x["score"]) for x in csv.DictReader(file) if int(x["step"]) > 0.9 * steps]
    score = round(float(np.mean(late)), 1) if late else None
    return {"game": game, "steps": run.steps, "speed": run.steps / run.seconds, "score": score}


def runs_of_equal_time(speeds: dict[str, float]) -> list[tuple[str, str, int, int]]:
    """Each one's variant, game, steps and seed."""
    return [
        (name, game, round(steps * speed / speeds[WHOLE]), seed)
        for seed in range(4)
        for name, speed in speeds.items()
        for game, steps in STEPS.items()
        if not seed or name == WHOLE
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["time", "train"])
    parser.add_argument("speeds", type=Path, help="a JSON file, which `time` writes")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=1, help="runs at once, of one core each")
    given = parser.parse_args()
    if given.part == "time":
        train("assault", {}, 40_000, device="cpu")  # compiles
        speeds = {
            k: train("assault", x, 40_000, device="cpu")["speed"] for k, x in VARIANTS.items()
        }
        given.speeds.write_text(json.dumps(speeds, indent=1))
    else:
        options, speeds = {"device": given.device, "cores": 1}, json.loads(given.speeds.read_text())
        with ProcessPoolExecutor(given.jobs, multiprocessing.get_context("spawn")) as pool:
            runs = [
                (name, pool.submit(train, game, VARIANTS[name], steps, seed, **options))
                for name, game, steps, seed in runs_of_equal_time(speeds)
            ]
            for name, result in runs:
                print(json.dumps({"without": name} | result.result()), flush=True)
