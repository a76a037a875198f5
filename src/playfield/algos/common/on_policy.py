"""The loop of an on-policy learner, its rollouts, and the minibatches that they are cut into."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.actors import Actor, Choice
from playfield.algos.common.env_runner import EnvRunner, final_observation
from playfield.algos.common.learner_thread import Metrics
from playfield.algos.common.loop import ActorLearnerLoop
from playfield.algos.common.network import AnyNetwork
from playfield.algos.common.settings import OptimSettings
from playfield.algos.context import Context
from playfield.core.game import Arrays, Step
from playfield.core.learner import StepReport
from playfield.core.state import Tree
from playfield.core.stopwatch import Stopwatch
from playfield.nets.base import NetworkInputs
from playfield.nets.tensors import to_torch

Columns = TypeVar("Columns", bound=tuple[Tensor | None, ...])


@dataclass(frozen=True, kw_only=True)
class Rollout:
    """Every array is [T steps, N copies, ...]."""

    obs: Arrays
    legal: np.ndarray | None
    fresh: np.ndarray
    memory: np.ndarray
    """The network's, before the step."""
    action: np.ndarray
    outputs: np.ndarray | None
    """Of the policy that played."""
    value: np.ndarray
    next_value: np.ndarray
    """Of the state that the step reached, before any restart."""
    reward: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    moved: np.ndarray
    log_prob: np.ndarray | None = None
    uploaded: dict[str, Tensor] | None = None
    """`obs` as it went to a GPU to be played, so that it need not go again."""

    def check_fits(self, runner: EnvRunner) -> None:
        """For one that was read from a checkpoint."""
        rows = (len(self.moved), len(runner.fresh))
        flags = self.fresh, self.terminated, self.truncated, self.moved
        pairs = [(self.obs[name], now) for name, now in runner.obs.items()]
        if self.legal is not None or runner.legal is not None:
            pairs.append((cast(Any, self.legal), cast(Any, runner.legal)))
        optional = (x for x in (self.outputs, self.log_prob) if x is not None)
        others = self.memory, self.action, self.value, self.next_value, self.reward, *optional
        if not (
            all(x.shape == rows and x.dtype == bool for x in flags)
            and all(x.shape == (rows[0], *now.shape) for x, now in pairs)
            and all(x.shape[:2] == rows for x in others)
        ):
            raise ValueError("its rollout does not fit the game")


class RolloutBuffer:
    """Gathers a rollout, a step at a time."""

    def __init__(self) -> None:
        self._obs: list[Arrays] = []
        self._uploaded: list[dict[str, Tensor]] = []
        self._rows: list[dict[str, np.ndarray | None]] = []
        self._final_values: list[tuple[int, np.ndarray]] = []

    def add(self, obs: Arrays, choice: Choice, step: Step, **before: np.ndarray | None) -> None:
        self._obs.append(obs)
        if choice.uploaded:
            self._uploaded.append(choice.uploaded)
        chosen = {"action": choice.action, "outputs": choice.outputs, "value": choice.value}
        ends = {"terminated": step.terminated[:, 0], "truncated": step.truncated[:, 0]}
        self._rows.append(
            before | chosen | ends | {"reward": step.reward[:, 0, 0], "moved": step.moved}
        )

    def bootstrap(self, values: np.ndarray) -> None:
        """Give the values of the states that the last step's truncated copies reached."""
        self._final_values.append((len(self._rows) - 1, values))

    def finish(self, last_value: np.ndarray) -> Rollout:
        columns = _stack(self._rows)
        next_value = np.concatenate([columns["value"][1:], last_value[None]])
        for t, values in self._final_values:
            next_value[t, columns["truncated"][t]] = values
        uploaded = _stack(self._uploaded, torch.stack) if self._uploaded else None
        return Rollout(obs=_stack(self._obs), uploaded=uploaded, next_value=next_value, **columns)


def _stack(rows: list[Any], stack: Callable[[Any], Any] = np.stack) -> dict[str, Any]:
    return {
        name: None if first is None else stack([row[name] for row in rows])
        for name, first in rows[0].items()
    }


def collect_rollout(runner: EnvRunner, actor: Actor, length: int) -> tuple[Rollout, Metrics]:
    """Also says where the time went."""
    watch, buffer = Stopwatch(), RolloutBuffer()
    for _ in range(length):
        obs, legal, fresh, memory = runner.obs, runner.legal, runner.fresh, actor.memory.copy()
        choice = actor.act(obs, legal, fresh)
        watch.lap("act")
        step = runner.step(choice.game_action)
        watch.lap("game")
        buffer.add(obs, choice, step, legal=legal, fresh=fresh, memory=memory)
        if (cut := step.truncated[:, 0]).any():  # a time limit does not end what a state is worth
            buffer.bootstrap(actor.value(*final_observation(step), np.zeros_like(cut), cut))
    everyone = np.ones_like(runner.fresh)
    rollout = buffer.finish(actor.value(runner.obs, runner.legal, runner.fresh, everyone))
    watch.lap("act")
    return rollout, watch.seconds


class OnPolicyLoop(ActorLearnerLoop[AnyNetwork]):
    """Collect a rollout, then learn from it. With `overlap`, learn while collecting the next."""

    def __init__(self, settings: OptimSettings, context: Context, network: AnyNetwork) -> None:
        super().__init__(settings, context, network)
        self._overlap = settings.overlap
        self._pending: Rollout | None = None

    def advance(
        self,
        collect: Callable[[float], tuple[Rollout, Metrics]],
        learn: Callable[[Rollout, float], Metrics],
        done: float,
    ) -> StepReport:
        self._update_acting_network()
        learning = self._pending and self._start_learning(partial(learn, self._pending), done)
        with self._thread.lending_threads():  # the workers are idle while the network acts
            rollout, metrics = collect(done)
        self.steps += self.runner.steps
        if self._overlap:
            self._pending = rollout
        else:
            learning = self._start_learning(partial(learn, rollout), done)
        return self.runner.report((learning.result() if learning else {}) | metrics)

    def state(self) -> Tree:
        return super().state() | {
            "pending": self._pending and vars(self._pending) | {"uploaded": None}
        }

    def restore(self, state: Tree) -> str | None:
        self._pending = state["pending"] and Rollout(**state["pending"] | {"uploaded": None})
        if self._pending:
            self._pending.check_fits(self.runner)
        return super().restore(state)


def minibatches(
    steps: int, copies: int, length: int, size: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Indices [length, n] into a flattened [steps, copies] rollout. Each column is consecutive
    steps of one copy, and together they cover the rollout."""
    starts = np.minimum(np.arange(0, steps, length), steps - length)
    return _dealt((starts[:, None] * copies + np.arange(copies)).ravel(), length, copies, size, rng)


def _dealt(
    firsts: np.ndarray, length: int, copies: int, size: int, rng: np.random.Generator
) -> list[np.ndarray]:
    count = min(len(firsts), max(1, round(len(firsts) * length / size)))
    shares = np.array_split(rng.permutation(firsts), count)
    return [share + copies * np.arange(length)[:, None] for share in shares]


def flatten(array: np.ndarray, device: torch.device) -> Tensor:
    """From [T, N, ...] to [T * N, ...], with any floats as float32."""
    tensor = torch.from_numpy(array).flatten(0, 1)
    return (tensor.float() if tensor.is_floating_point() else tensor).to(device)


def iterate_minibatches(
    rollout: Rollout,
    columns: Columns,
    settings: OptimSettings,
    epochs: int,
    rng: np.random.Generator,
    device: torch.device,
    kept: np.ndarray | None = None,
) -> Iterator[tuple[NetworkInputs, Columns]]:
    """Each minibatch's inputs, and its rows of `columns`: a named tuple of flattened tensors.
    For a network with no memory, `kept` may name the only rows to use."""
    steps, copies, memory_size = rollout.memory.shape
    length, size = min(settings.sequence, steps) if memory_size else 1, settings.minibatch
    obs = {
        name: x.flatten(0, 1)
        for name, x in (rollout.uploaded or to_torch(rollout.obs, device)).items()
    }
    memory, fresh = flatten(rollout.memory, device), flatten(rollout.fresh, device)
    every = []
    for _ in range(epochs):
        if kept is None:
            every += minibatches(steps, copies, length, size, rng)
        else:
            every += _dealt(kept, length, copies, size, rng)
    # All at once, as each copy to a GPU waits for the work before it.
    order = torch.from_numpy(np.concatenate(every, axis=None)).to(device)
    for rows in order.split([indices.size for indices in every]):
        inputs = NetworkInputs(
            {name: part.index_select(0, rows) for name, part in obs.items()},
            memory.index_select(0, rows[: len(rows) // length]),
            fresh.index_select(0, rows).view(length, -1),
        )
        picked = (None if column is None else column.index_select(0, rows) for column in columns)
        yield inputs, cast(Any, columns)._make(picked)
