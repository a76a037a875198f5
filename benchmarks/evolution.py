"""Evolution's scores and speed, and what several machines would have to exchange."""

import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock

import cloudpickle
import gymnasium

import playfield
from benchmarks import measure
from playfield.arena.executors import InlineExecutor


def _the_usual_way(seconds: float) -> float:
    import torch

    torch.set_num_threads(1)
    network = torch.nn.Sequential(torch.nn.Linear(4, 16), torch.nn.ReLU(), torch.nn.Linear(16, 2))
    env, steps, over, start = gymnasium.make("CartPole-v1"), 0, True, time.perf_counter()
    with torch.no_grad():
        while time.perf_counter() - start < seconds:
            if over:
                obs, _ = env.reset()
            obs, _, terminated, truncated, _ = env.step(
                int(network(torch.from_numpy(obs)).argmax())
            )
            steps, over = steps + 1, terminated or truncated
    return steps / seconds


def cartpole() -> None:
    for algo in ("ga", "es"):
        with measure.train("cartpole", "--algo", algo, "--seed", 0) as training:
            print(f"{algo}: {training.evaluate(100)['mean']} in {training.wall_seconds:.1f} s")
    with ProcessPoolExecutor(2) as pool:
        usual = sum(pool.map(_the_usual_way, [3, 3]))
    print(f"es: {training.speed:,.0f} steps/s against {usual:,.0f}: {training.speed / usual:.0f}x")


def maze() -> None:
    for algo in ("ns-es", "nsr-es", "es"):
        reached = 0
        for seed in range(5):
            with measure.train("maze", "--algo", algo, "--seed", seed) as training:
                reached += training.evaluate(1)["metrics"]["reached"]
        print(f"{algo} arrives for {reached:.0f} of 5 seeds, in {training.seconds:.0f} s each")


def frostbite() -> None:
    with measure.train("frostbite", "--algo", "ga", "--seed", 0) as training:
        print(f"{measure.interval(training.evaluate(30))} in {training.wall_seconds:.0f} s")


def atari_speed() -> None:
    """Beside the bare emulator of the game itself, as some take longer to emulate than others."""
    for game in ("pong", "frostbite"):
        before = measure.bare_emulator_speed(game=game)
        with measure.train(game, "--algo", "ga", "--seed", 0, "--steps", "200k") as training:
            bare, speed = (before + measure.bare_emulator_speed(game=game)) / 2, training.speed
        print(f"{game}: {speed:,.0f} steps/s, which is {speed / bare:.2f} of {bare:,.0f}")


def traffic() -> None:
    """In this process, with each message pickled as it would be for a cluster."""
    for game, algo, generations in (
        ("cartpole", "es", 6),
        ("frostbite", "es", 1),
        ("frostbite", "ga", 1),
    ):
        sent, shared, seconds = [], {}, {"game_seconds": 0.0, "learn_seconds": 0.0}

        def submit(
            self: InlineExecutor,
            job: Any,
            *arguments: Any,
            sent: list[int] = sent,
            real: Any = InlineExecutor.submit,
        ) -> Any:
            if len(arguments) == 3:
                sent.append(len(cloudpickle.dumps(arguments[2])))
            return real(self, job, *arguments)

        def share(
            self: InlineExecutor, name: str, value: Any, shared: dict[str, int] = shared
        ) -> Any:
            shared[name] = len(cloudpickle.dumps(value))
            return value

        def result(self: InlineExecutor, future: Any, sent: list[int] = sent) -> Any:
            if not isinstance(outcome := future.result(), dict):
                sent.append(len(cloudpickle.dumps(outcome)))
            return outcome

        def count(now: Any, seconds: dict[str, float] = seconds, last: int = generations) -> bool:
            seconds.update({name: total + now.metrics[name] for name, total in seconds.items()})
            return now.metrics.get("generation", 0) < last

        with (
            TemporaryDirectory() as out,
            mock.patch.multiple(InlineExecutor, submit=submit, share=share, result=result),
        ):
            playfield.train(game, algo, seed=0, cores=1, out=out, callback=count)
        play, serial = (total / generations for total in seconds.values())
        print(
            f"{game} {algo}, a generation: {len(sent) / 2 / generations:.0f} jobs, "
            f"{sum(sent) / generations:,.0f} bytes, parent {shared['parent']:,} bytes, "
            f"play {play:.3f} s, serial {serial:.4f} s"
        )


def _exchange(rank: int, folder: str, weights: int) -> float:
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    gradient, seconds = torch.zeros(weights), []
    for _ in range(50):
        start = time.perf_counter()
        dist.all_reduce(gradient)
        seconds.append(time.perf_counter() - start)
    dist.destroy_process_group()
    return statistics.median(seconds)


def ranks() -> None:
    """Set GLOO_SOCKET_IFNAME=lo to keep it on this machine."""
    for game, steps in (("CartPole-v1", 16), ("pong", 8)):  # gradient steps in an update
        with measure.train(game, "--steps", "20k", "--seed", 0, "--cores", 1) as training:
            weights = sum(
                p.numel() for p in playfield.load(training.run)._policy.network.parameters()
            )
        with TemporaryDirectory() as folder, ProcessPoolExecutor(2, get_context("spawn")) as pool:
            exchange, _ = pool.map(_exchange, (0, 1), [folder] * 2, [weights] * 2)
        print(
            f"{game}, an update of 1,024 steps: {4 * weights * steps:,} bytes, "
            f"work {1024 / training.speed:.3f} s, exchange {exchange * steps:.4f} s"
        )


if __name__ == "__main__":
    measure.run_parts(__doc__, cartpole, maze, frostbite, atari_speed, traffic, ranks)
