"""Steps of four frames with random actions, on one core. The emulators take turns, so that a
change in the machine's speed falls on all alike."""

import time
from collections.abc import Callable
from contextlib import ExitStack

import numpy as np

from benchmarks.emulator import reference
from playfield.atari2600 import Batch
from playfield.games.transforms.images import taps

_COPIES, _FRAME_SKIP, _ROUNDS = 16, 4, 10
_SMALL = {"kind": "grey", "max_pool": True, "taps": (taps(210, 42), taps(160, 42))}
_COLUMNS = ("ale-py, no screen", "no screen", "42 x 42", "42 x 42, interpreted")


def _ale_player(name: str, random: np.random.Generator) -> Callable[[], int]:
    ale = reference.start(reference.variant_of(name))
    start, actions = ale.cloneState(), ale.getMinimalActionSet()

    def play() -> int:
        for choice in (choices := random.integers(len(actions), size=80).tolist()):
            for _ in range(_FRAME_SKIP):
                ale.act(actions[choice])
            if ale.game_over():
                ale.restoreState(start)
        return len(choices)

    return play


def _player(batch: Batch, steps: int, random: np.random.Generator) -> Callable[[], int]:
    batch.wait_for_translation()
    batch.reset(noops=random.integers(1, 31, _COPIES))

    def play() -> int:
        for actions in random.integers(len(batch.actions), size=(steps, _COPIES)):
            batch.step(actions)
            if batch.terminated.any():
                batch.reset(batch.terminated.copy())
        return steps * _COPIES

    return play


def microseconds(name: str) -> np.ndarray:
    random, variant = np.random.default_rng(0), reference.variant_of(name)
    ways = ((80, {"kind": "ram"}), (80, _SMALL), (3, {**_SMALL, "translate": False}))
    with ExitStack() as stack:
        players = [_ale_player(name, random)]
        for steps, options in ways:
            batch = Batch(variant, _COPIES, frame_skip=_FRAME_SKIP, **options)
            players.append(_player(stack.enter_context(batch), steps, random))
        seconds, steps = np.zeros((2, len(players)))
        for i, play in [*enumerate(players)] * _ROUNDS:
            began = time.thread_time()
            steps[i] += play()
            seconds[i] += time.thread_time() - began
    return 1e6 * seconds / steps


def report(names: list[str]) -> None:
    print(f"Microseconds a step: {'; '.join(_COLUMNS)}. In brackets, times ale-py's speed.")
    rows = []
    for name in names:
        rows.append(row := microseconds(name))
        print(f"{name:18}", *(f"{us:6.0f} ({row[0] / us:4.1f})" for us in row), flush=True)
    ratios = np.array(rows)[:, :1] / rows
    medians = zip(np.median(rows, axis=0), np.median(ratios, axis=0), strict=True)
    print(f"{'median':18}", *(f"{us:6.0f} ({ratio:4.1f})" for us, ratio in medians))
