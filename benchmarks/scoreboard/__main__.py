"""Playfield and its peers side by side, on two cores. Writes the top of docs/performance.md.

Finished runs are kept, so the same command goes on after a stop. Delete the folder to start again.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import psutil

from benchmarks import measure
from benchmarks.scoreboard import atari_3, entries, page, record
from benchmarks.scoreboard.entries import Entry
from playfield.core import storage


def planned(folder: Path, peer_minutes: float) -> Iterator[tuple[str, Callable[[], Entry]]]:
    def ours(
        name: str, command: str, seed: int = 0, games: int = 30
    ) -> tuple[str, Callable[[], Entry]]:
        agent = folder / f"{name}.safetensors"
        return name, partial(
            entries.playfield, *command.split(), seed=seed, games=games, keep=agent
        )

    for seed in page.SEEDS:
        yield ours(f"pong-{seed}", "pong", seed)
    for game, target in page.TARGETS.items():
        yield ours(f"{game}-0", game)
        # Read only now, as the run above may just have replaced it.
        first = record.published().get(f"{game}-0")
        if first and measure.too_close_to_call(first.score, target):
            yield from (ours(f"{game}-{seed}", game, seed) for seed in (1, 2))
    for seed in page.SEEDS:
        yield ours(f"sticky-{seed}", "pong --game.sticky 0.25", seed)
    yield "atari-3", atari_3.trained
    yield ours("cartpole", "cartpole", games=100)
    yield "sb3-cartpole", entries.sb3_cartpole
    # Just before the peer's Pong run, since machines drift.
    yield ours("nature", "pong --steps 48k --preset deepmind --game.emulator ale", games=0)
    for game in page.RIVALLED:
        yield f"sb3-{game}", partial(entries.sb3, game, peer_minutes)
        if entries.SAMPLE_FACTORY_PYTHON.exists():
            yield f"sf-{game}", partial(entries.sample_factory, game, peer_minutes)


def beside_the_emulator(run: Callable[[], Entry], game: str) -> Entry:
    games = ["pong", game] if game in page.TARGETS else ["pong"]
    before = {each: measure.bare_emulator_speed(game=each) for each in games}
    entry = run()
    bare = {each: (before[each] + measure.bare_emulator_speed(game=each)) / 2 for each in games}
    return replace(entry, bare=bare.pop("pong"), bare_on_game=bare.get(game, 0.0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("runs/scoreboard"))
    parser.add_argument("--peer-minutes", type=float, default=page.MINUTES)
    parser.add_argument("--only", nargs="+", default=[""], help="the start of each run's name")
    arguments = parser.parse_args()
    process = psutil.Process()
    process.cpu_affinity(process.cpu_affinity()[:2])
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name, run in planned(arguments.folder, arguments.peer_minutes):
        path = arguments.folder / f"{name}.json"
        if name.startswith(tuple(arguments.only)) and not path.exists():
            entry = beside_the_emulator(run, game=name.partition("-")[0])
            storage.write_bytes(path, json.dumps(asdict(entry)).encode())
            page.write(record.updated({name: entry}))
            print(
                f"{name}: {entry.score} in {entry.seconds:.0f} s, {entry.speed:,.0f} steps/s, "
                f"bare emulator {entry.bare:,.0f}",
                flush=True,
            )
    finished = arguments.folder.glob("*.json")
    fresh = {path.stem: Entry(**json.loads(path.read_text())) for path in finished}
    page.write(record.updated(fresh))


if __name__ == "__main__":
    main()
