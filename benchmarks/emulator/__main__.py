"""Holds Playfield's Atari core to ale-py, and times both.

check: the lock-step test, which rewrites those games' lines in `passed.csv`
rules: the rewards, lives and ends, on RAM that play does not reach
speed: microseconds a step, on one core
"""

import argparse
import csv
import sys
from pathlib import Path

import numpy as np

from benchmarks.emulator import lockstep, rules, speed, tapes
from benchmarks.emulator.reference import variant_of
from playfield.atari2600 import Variant
from playfield.atari2600.games import RECORD, games

FRAMES, VARIANT_FRAMES, RULES_FRAMES = 200_000, 10_000, 10_000
_FIELDS = ("game", "md5", "mode", "difficulty", "frames", "games", "rewards")


def _recorded(variant: Variant, frames: int, styles: tuple[str, ...], folder: Path | None):
    """Tapes and ale-py's traces of them. They take most of the time, so a folder can keep them."""
    game, _, mode, difficulty = variant
    for seed, style in enumerate(styles):
        path = folder and folder / f"{game.name}-{mode}-{difficulty}-{frames}-{seed}.npz"
        if path and path.exists():
            with np.load(path) as stored:
                yield tapes.Tape(stored["actions"], stored["pokes"]), stored["trace"]
            continue
        tape = tapes.make(variant, style, frames // len(styles), seed)
        trace = lockstep.trace(variant, tape)
        if path:
            np.savez_compressed(path, **tape._asdict(), trace=trace)
        yield tape, trace


def _check(variant: Variant, folder: Path | None) -> dict[str, object] | None:
    game, _, mode, difficulty = variant
    usual = (mode, difficulty) == (game.default_mode, 0)
    frames, styles = (FRAMES, tapes.STYLES) if usual else (VARIANT_FRAMES, tapes.STYLES[:2])
    played, traces = zip(*_recorded(variant, frames, styles, folder), strict=True)
    difference = lockstep.first_difference(variant, list(played), list(traces))
    reward, _, over, *_ = np.concatenate(traces).T
    row = (game.name, game.md5, mode, difficulty, frames, over.sum(), np.count_nonzero(reward))
    outcome = difference or f"the same for {frames:,} frames, {row[5]} games, {row[6]} rewards"
    print(f"{game.name}, mode {mode}, difficulty {difficulty}: {outcome}", flush=True)
    return None if difference else dict(zip(_FIELDS, row, strict=True))


def check(name: str, folder: Path | None) -> bool:
    game = games()[name]
    variants = [variant_of(name, int(m), d) for m in game.modes for d in game.difficulties]
    rows = [_check(variant, folder) for variant in variants]
    with RECORD.open(newline="") as file:
        others = [row for row in csv.DictReader(file) if row["game"] != name]
    with RECORD.open("w", newline="") as file:
        writer = csv.DictWriter(file, _FIELDS, lineterminator="\n")
        writer.writeheader()
        # The other variants are checked only briefly, and rest on the long check of the first.
        own = filter(None, rows if rows[0] else ())
        writer.writerows(sorted([*others, *own], key=lambda row: row["game"]))
    return all(rows)


def check_rules(name: str) -> bool:
    difference = rules.first_difference(name, RULES_FRAMES)
    print(f"{name}: {difference or 'the same'}", flush=True)
    return not difference


def main() -> bool:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=("check", "rules", "speed"))
    parser.add_argument(
        "--games", nargs="+", choices=games(), default=list(games()), metavar="GAME"
    )
    parser.add_argument("--traces", type=Path, help="a folder in which to keep ale-py's answers")
    asked = parser.parse_args()
    if asked.traces:
        asked.traces.mkdir(parents=True, exist_ok=True)
    if asked.part == "speed":
        speed.report(asked.games)
        return True
    outcomes = [
        check_rules(name) if asked.part == "rules" else check(name, asked.traces)
        for name in asked.games
    ]
    return all(outcomes)


if __name__ == "__main__":
    sys.exit(not main())
