"""Rollouts, and the minibatches that on-policy learners cut them into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.runtime import LearnerRuntime
from playfield.algos.common.settings import OptimSettings
from playfield.core.game import Arrays, Step
from playfield.core.learner import StepReport
from playfield.core.state import Tree
from playfield.nets.tensors import to_torch, using_threads

Tensors = dict[str, Tensor]


@dataclass(frozen=True)
class Rollout:
    """Every array is [T, N, ...]."""

    obs: Arrays
    columns: Arrays
    """At least value, next_value, reward, terminated, truncated, moved, fresh, memory (before the
    step), and legal if the game has masks."""


class RolloutBuffer:
    """Gathers a rollout, a step at a time."""

    def __init__(self) -> None:
        self._seen: list[Arrays] = []
        self._rows: list[Arrays] = []
        self._cuts: list[tuple[int, np.ndarray]] = []

    def add(
        self, obs: Arrays, row: Arrays, step: Step, value_of: Callable[[Step], np.ndarray]
    ) -> None:
        """A time limit is not the end of the world: `value_of` values the states that the
        truncated copies really reached."""
        if step.truncated.any():
            self._cuts.append((len(self._rows), value_of(step)))
        self._seen.append(obs)
        self._rows.append(
            {
                "reward": step.reward[:, 0, 0],
                "terminated": step.terminated[:, 0],
                "truncated": step.truncated[:, 0],
                "moved": step.moved,
                **row,
            }
        )

    def finish(self, last_value: np.ndarray) -> Rollout:
        columns = _stack(self._rows)
        columns["next_value"] = np.concatenate([columns["value"][1:], last_value[None]])
        for t, values in self._cuts:
            columns["next_value"][t, columns["truncated"][t]] = values
        return Rollout(_stack(self._seen), columns)


def _stack(rows: list[Arrays]) -> Arrays:
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}


class OnPolicyLoop:
    """Play a rollout, then learn from it. With `overlap`, learn from it while playing the next."""

    def __init__(
        self,
        runtime: LearnerRuntime[Any],
        overlap: bool,
        play: Callable[[float], tuple[Rollout, dict[str, float]]],
        learn: Callable[[Rollout, float], dict[str, float]],
    ) -> None:
        self._runtime, self._overlap, self._play, self._learn = runtime, overlap, play, learn
        self._waiting: Rollout | None = None

    def advance(self, done: float) -> StepReport:
        runtime = self._runtime
        runtime.update_actor()
        learning = self._waiting and runtime.learn(partial(self._learn, self._waiting), done)
        with using_threads(runtime.threads):  # the workers are idle while the network acts
            rollout, metrics = self._play(done)
        runtime.steps += runtime.runner.steps
        if self._overlap:
            self._waiting = rollout
        else:
            learning = runtime.learn(partial(self._learn, rollout), done)
        return runtime.runner.report((learning.result() if learning else {}) | metrics)

    def state(self) -> Tree | None:
        return vars(self._waiting) if self._waiting else None

    def restore(self, state: Tree | None) -> None:
        self._waiting = Rollout(**state) if state else None


def minibatches(
    steps: int, copies: int, length: int, size: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Indices [length, n] into a flattened [steps, copies] rollout. Each column is consecutive
    steps of one copy, and together they cover the rollout."""
    starts = np.minimum(np.arange(0, steps, length), steps - length)
    firsts = rng.permutation((starts[:, None] * copies + np.arange(copies)).ravel())
    count = min(len(firsts), max(1, round(len(firsts) * length / size)))
    for share in np.array_split(firsts, count):
        yield share + copies * np.arange(length)[:, None]


def iterate_minibatches(
    rollout: Rollout,
    settings: OptimSettings,
    epochs: int,
    rng: np.random.Generator,
    device: torch.device,
) -> Iterator[tuple[Tensors, Tensors]]:
    """The observations and columns of each minibatch. `fresh` is [length, n] and `memory` is that
    before the first of those steps, as a network takes them."""
    steps, copies, memory_size = rollout.columns["memory"].shape
    length = min(settings.sequence, steps) if memory_size else 1
    obs, columns = (
        {name: tensor.flatten(0, 1) for name, tensor in to_torch(arrays, device).items()}
        for arrays in (rollout.obs, rollout.columns)
    )
    for _ in range(epochs):
        for indices in minibatches(steps, copies, length, settings.minibatch, rng):
            flat = torch.from_numpy(indices.ravel()).to(device)
            batch = _pick(columns, flat)
            batch["fresh"] = batch["fresh"].view(length, -1)
            batch["memory"] = batch["memory"][: indices.shape[1]]
            yield _pick(obs, flat), batch


def _pick(tensors: Tensors, indices: Tensor) -> Tensors:
    return {name: tensor.index_select(0, indices) for name, tensor in tensors.items()}
