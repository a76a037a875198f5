"""The value learners: Atari scores, speed, replay's costs, tables and objectives."""

import timeit
from dataclasses import replace

import gymnasium
import numpy as np
import psutil

import playfield
from benchmarks import measure
from playfield.algos.common.replay.buffer import ReplayBuffer, TransitionSpec
from playfield.core.game import GameSpec, Step
from playfield.games.settings import ViewSettings
from playfield.games.transforms.view import View


def atari() -> None:
    for game, algo in (("pong", "dqn"), ("pong", "pqn"), ("breakout", "dqn")):
        with measure.train(game, "--algo", algo, "--seed", 0) as training:
            saving = sum(
                float(row["checkpoint_seconds"] or 0) for row in training.log("metrics.csv")
            )
            print(
                f"{game} {algo}: {measure.interval(training.evaluate(30))} in "
                f"{training.wall_seconds:.0f} s, checkpoints {saving / training.seconds:.1%}"
            )


def speed() -> None:
    from benchmarks import sb3

    flags = ["--preset", "nature", "--algo.buffer", 10_000, "--algo.learn-after", 200]
    flags += ["--algo.optimiser", "adam", "--algo.overlap", "true"]
    with measure.train("pong", *flags, "--steps", 5000, "--seed", 0) as training:
        first, *_, last = (row for row in training.log("metrics.csv") if int(row["step"]) > 1000)
    ours = (int(last["step"]) - int(first["step"])) / (
        float(last["seconds"]) - float(first["seconds"])
    )
    peer = sb3.dqn_speed()
    print(f"{ours:.0f} steps/s against {peer:.0f}, which is {ours / peer:.2f} times")


def replay() -> None:
    """Filling a million by play would take a quarter of an hour, so the steps are made up."""
    seen, copies = gymnasium.spaces.Box(0, 255, (84, 84, 1), np.uint8), 500
    spec = GameSpec(name="", observation_space=seen, action_space=gymnasium.spaces.Discrete(6))
    view, before = View(ViewSettings(stack=4), spec), psutil.Process().memory_info().rss
    layout = TransitionSpec(
        view=view,
        action=np.zeros((), np.int32),
        masked=False,
        objectives=1,
        memory_size=0,
        sequence=1,
    )
    step = Step.blank(replace(spec, copies=copies, observation_space=view.parts["obs"]))
    step.obs["obs"][:], step.moved[:] = 1, True
    memory, rng = ReplayBuffer(layout, 1_000_000, copies), np.random.default_rng(0)
    memory.begin({"obs": step.obs["obs"][:, 0]}, None, step.moved)
    for stored in range(copies, 1_000_001, copies):
        memory.add(np.zeros(copies, int), step, np.zeros((copies, 0), np.float32))
        if stored in (100_000, 1_000_000):
            seconds = min(
                timeit.repeat(lambda: memory.sample(32, 1, 0.99, rng), number=200, repeat=3)
            )
            used = psutil.Process().memory_info().rss - before
            print(f"{stored:,} stored: {used / 1e9:.2f} GB, {seconds / 200 * 1e3:.3f} ms for 32")


def frozen_lake() -> None:
    model = gymnasium.make("FrozenLake-v1").unwrapped.P

    def backup(values: np.ndarray, gamma: float) -> np.ndarray:
        return np.array(
            [
                [
                    sum(p * (r + gamma * values[s] * (not end)) for p, s, r, end in outcomes)
                    for outcomes in row.values()
                ]
                for row in model.values()
            ]
        )

    def success(policy: list[int]) -> float:
        values = np.zeros(16)
        for _ in range(100):  # the time limit
            values = backup(values, 1)[range(16), policy]
        return values[0]

    values = np.zeros(16)
    for _ in range(2000):
        values = backup(values, 0.99).max(axis=1)
    with measure.train("FrozenLake-v1", "--algo", "qtable", "--seed", 0) as training:
        learned = list(map(playfield.load(training.run).act, range(16)))
    best = backup(values, 0.99).argmax(axis=1).tolist()
    print(f"success {success(learned):.3f}, against value iteration's {success(best):.3f}")


def no_preset() -> None:
    """This older CartPole has no preset, and counts as solved at 195."""
    for algo in ("pqn", "rainbow"):
        with measure.train("CartPole-v0", "--algo", algo, "--seed", 0) as training:
            print(f"{algo}: {training.evaluate(100)['mean']} in {training.wall_seconds:.0f} s")


def cleaner() -> None:
    with measure.train("cleaner", "--seed", 0) as training:
        rows = {"a random player": measure.evaluate("random", 100, "--game", "cleaner")}
        rows["the agent"] = training.evaluate(100)
        ways = [f"--weights {name}=0" for name in ("collision", "clean", "charge")]
        for flags in (*ways, "--order charge collision clean", "--no-decision-values"):
            rows[f"`{flags}`"] = training.evaluate(100, *flags.split())
    print(f"{training.wall_seconds:.0f} s")
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(f'{x:.1f}' for x in row['objectives'].values())} |")


if __name__ == "__main__":
    measure.run_parts(__doc__, atari, speed, replay, frozen_lake, no_preset, cleaner)
