"""The level generator, judged by real races: 64 tracks of each kind, 50 races on each."""

import argparse
import json
from pathlib import Path

import numpy as np

import playfield
from benchmarks import measure
from playfield.algos.level_generator.designer import Designer
from playfield.algos.level_generator.learner import SAVED_TRACKS
from playfield.algos.level_generator.races import race
from playfield.algos.level_generator.settings import DesignSettings
from playfield.api.games import plain_game_config
from playfield.games.build import inspect_game
from playfield.games.builtin.racing.levels import zigzag
from playfield.games.names import look_up


def report(run: Path) -> None:
    for level in playfield.evaluate(run, episodes=400, levels=["random", "bends"]).levels:
        print(f"The drivers finish {level.metrics['finished']:.1%} of new `{level.level}` tracks.")
    spec, rng = (
        inspect_game(game_config := plain_game_config(look_up("racing"), {})).spec,
        np.random.default_rng(0),
    )
    saved = np.array(json.loads((run / "tracks.json").read_text())["tracks"])[..., 0]
    # Only the valid ones are saved. A circle stands in for each of the others.
    trained = np.vstack([saved, np.ones((SAVED_TRACKS - len(saved), saved.shape[1]))])
    kinds = {
        "zig-zag": zigzag()[None],
        "uniformly random": rng.uniform(-1, 1, trained.shape),
        "untrained generator": Designer(DesignSettings(), 0).propose(SAVED_TRACKS, rng),
        "trained generator": trained,
    }
    columns = ("imbalance", "invalid", "finishers", "diversity")
    print(f"| tracks | {' | '.join(columns)} |\n{'|---' * 5}|")
    for name, tracks in kinds.items():
        figures = race(game_config, spec, playfield.load(run)._policy, tracks, 50, 0)[0].summary(
            tracks
        )
        print(f"| {name} | {' | '.join(f'{figures[column]:.3f}' for column in columns)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, help="a finished run, in place of training one")
    if run := parser.parse_args().run:
        report(run)
    else:
        flags = ("--algo", "level-generator", "--seed", 0, "--cores", 1)
        with measure.train("racing", *flags) as training:
            print(
                f"{training.wall_seconds:.0f} s, bare emulator {measure.bare_emulator_speed():,.0f}"
            )
            report(training.run)
