"""Learning from recorded play, and Go-Explore. Runs are kept in --out, and used again."""

import argparse
import json
from pathlib import Path
from unittest import mock

import numpy as np

import playfield
from benchmarks import measure
from benchmarks.emulator import lockstep, reference
from benchmarks.emulator.tapes import Tape
from playfield.core.seeding import derive
from playfield.games.settings import Rules
from playfield.games.transforms.frame_skip import StickyRng

MONTEZUMA, LEVEL = "montezuma_revenge", 57
RAM_CELLS = "--game.observation", "ram", "--game.behaviour", "examples/montezuma.py:cell"


class Bench:
    def __init__(self, given: argparse.Namespace, flags: list[str]) -> None:
        self.given, self.flags, self.game = given, flags, given.game
        self.folder = given.out / given.game
        self.folder.mkdir(parents=True, exist_ok=True)

    def train(self, name: str, *words: object) -> Path:
        if not (run := self.folder / name).exists():
            seed = "--seed", self.given.seed
            with measure.train(self.game, *seed, *words, *self.flags, keep=run) as done:
                show(name, steps=done.steps, seconds=round(done.wall_seconds))
        return run

    def score(self, agent: object, *flags: str) -> float:
        played = "--game", self.game, "--seed", "1"
        return measure.evaluate(str(agent), self.given.games, *played, *flags)["mean"]

    def record(self, teacher: Path) -> Path:
        if not (log := self.folder / f"{teacher.name}.json").exists():
            measure.evaluate(str(teacher), 20, "--log", str(log))
        return log


def show(name: str, **figures: object) -> None:
    print(json.dumps({"run": name} | figures), flush=True)


def clones(bench: Bench) -> None:
    """From 20 games of a teacher, from the teacher itself, and from shuffled actions."""
    teacher = bench.given.teacher or bench.train("teacher")
    log, random, best = bench.record(teacher), bench.score("random"), bench.score(teacher)
    pupils = {"clone": ("--algo", "clone", "--demos", log)}
    if bench.game != "pong":
        pupils["dagger"] = "--teacher", teacher
    scores = {name: bench.score(bench.train(name, *words)) for name, words in pupils.items()}
    if bench.game != "pong":
        scores["shuffled"] = bench.score(_from_shuffled(bench, log))
    for name, score in scores.items():
        share = (score - random) / (best - random)
        show(name, score=score, random=random, teacher=best, share=round(share, 3))


def _from_shuffled(bench: Bench, log: Path) -> Path:
    """A log with shuffled actions would not replay, so they are shuffled after the replay."""
    from playfield.runs.demos import loading

    def shuffled(*arguments):
        for game in (games := replay(*arguments)):
            np.random.default_rng(0).shuffle(game.actions)
        return games

    replay, run = loading.replay, bench.folder / "shuffled"
    if not run.exists():
        with mock.patch.object(loading, "replay", shuffled):
            playfield.train(bench.game, "clone", demos=[log], seed=bench.given.seed, out=run)
    return run


def from_a_weak_teacher(bench: Bench) -> None:
    """Plain PPO for --steps, and PPO with a weak teacher's games for a third of them."""
    steps, ppo = bench.given.steps, ("--algo", "ppo", "--steps")
    weak = bench.train("weak", *ppo, bench.given.weak_steps)
    plain = bench.train("plain", *ppo, steps)
    taught = bench.train("taught", *ppo, steps // 3, "--demos", bench.record(weak))
    control = bench.train("plain-third", *ppo, steps // 3)
    show("scores", **{run.name: bench.score(run) for run in (weak, plain, control, taught)})


def _frames_of(run: Path) -> np.ndarray:
    """A route as ale-py's action for each frame, with its no-op start."""
    route, rules = playfield.load(run)._policy, Rules(frame_skip=4, noops=30)
    seeds = derive(route.seed, "evaluation games", 1)
    (noops,) = StickyRng(rules, 1).restart(np.ones(1, bool), seeds)
    return np.concatenate([np.zeros(noops, int), np.repeat(route.actions[:, 0], 4)])


def routes(bench: Bench) -> None:
    """Each route is played in bare ale-py, and then in lock-step with our own core."""
    name, cells = ("ram", RAM_CELLS) if bench.given.ram else ("pictures", ())
    run = bench.train(name, "--algo", "go-explore", "--minutes", bench.given.minutes, *cells)
    frames, ale = _frames_of(run), reference.load(MONTEZUMA)
    ale.reset_game()
    score = sum(ale.act(action) for action in frames.tolist())
    variant, tape = reference.variant_of(MONTEZUMA), Tape(frames, np.zeros((0, 3), int))
    difference = lockstep.first_difference(variant, [tape], [lockstep.trace(variant, tape)])
    show(
        name,
        score=playfield.load(run)._policy.score,
        bare=score,
        frames=len(frames),
        levels_finished=int(ale.getRAM()[LEVEL]),
        core=str(difference or "agrees"),
    )


def from_a_route(bench: Bench) -> None:
    """PPO with sticky actions, from --teacher, which is a route."""
    sticky, route = ("--game.sticky", "0.25"), ("--demos", bench.given.teacher)
    starts = "--game.demo-starts", 0.8
    run = bench.train("agent", *sticky, *route, *starts, "--minutes", bench.given.minutes)
    show("agent", score=bench.score(run, *sticky))


if __name__ == "__main__":
    parts = {
        part.__name__.replace("_", "-"): part
        for part in (clones, from_a_weak_teacher, routes, from_a_route)
    }
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("part", choices=parts)
    parser.add_argument("game", nargs="?", default=MONTEZUMA)
    parser.add_argument("--out", type=Path, default=Path("runs/imitation"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--games", type=int, default=50, help="for each score")
    parser.add_argument("--teacher", type=Path, help="in place of training one")
    parser.add_argument("--steps", type=int, default=600_000)
    parser.add_argument("--weak-steps", type=int, default=100_000)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--ram", action="store_true", help="cells from RAM")
    given, flags = parser.parse_known_args()
    parts[given.part](Bench(given, flags))
