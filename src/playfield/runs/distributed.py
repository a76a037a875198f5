"""PPO under torchrun. Rank 0 runs the training loop, and the other ranks do as it says."""

import atexit
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any

import cloudpickle
import torch
import torch.distributed as dist

# Imported after the group is made, as torch's optimisers would, this module holds on to it. The
# group's threads then outlive the interpreter, and can abort the process as it exits.
import torch.distributed.nn
from torch import Tensor

from playfield.algos.context import Context
from playfield.algos.self_play.independent import together
from playfield.core.errors import BadInputError, RunError
from playfield.core.learner import StepReport, StoredPolicy
from playfield.core.machine import usable_cores
from playfield.core.seeding import derive
from playfield.core.settings import parse
from playfield.core.state import Tree
from playfield.games.settings import VectorSettings
from playfield.runs.config.config import Config
from playfield.runs.config.sources import ConfigSource
from playfield.runs.learners import build_learner
from playfield.runs.progress import Run
from playfield.runs.signals import stop_signals

# A rank also waits while the first one evaluates and saves.
_TIMEOUTS_A_WAIT = 10


class ProcessGroup:
    def __init__(self, flags: ConfigSource) -> None:
        timeout = parse(
            VectorSettings, {k: v for k, v in flags.game.items() if k == "timeout"}, "game."
        ).timeout
        if not dist.is_initialized():  # a program may train more than once
            with _explained():
                dist.init_process_group(
                    "gloo", timeout=timedelta(seconds=_TIMEOUTS_A_WAIT * timeout)
                )
            atexit.register(dist.destroy_process_group)
        self.rank, self.count = dist.get_rank(), dist.get_world_size()
        self.outcome: Run | None = None
        self.in_step = True
        """False while the others may be waiting for something other than an order."""

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place, in one exchange."""
        if floats := [tensor for tensor in tensors if tensor.is_floating_point()]:
            flat = torch.cat([tensor.reshape(-1) for tensor in floats])
            with _explained():
                dist.all_reduce(flat)
            for tensor, mean in zip(
                floats, (flat / self.count).split([t.numel() for t in floats]), strict=True
            ):
                tensor.copy_(mean.view(tensor.shape))

    def announce(self, message: Any = None) -> Any:
        """Every rank gets what the first gave."""
        box = [cloudpickle.dumps(message)]
        with _explained():
            dist.broadcast_object_list(box)
        return cloudpickle.loads(box[0])

    def gather(self, value: Any) -> list[Any]:
        values = [None] * self.count
        with _explained():
            dist.gather_object(value, None if self.rank else values)
        return values

    def close(self) -> None:
        if not self.rank and self.in_step:
            with suppress(RunError):
                self.announce(("end", self.outcome))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RunError(
            f"Another rank has stopped or is late; its own output says why ({str(error)[:200]}). "
            "If it is only slow, raise --game.timeout."
        ) from None


class _RankLearner:
    """One rank's learner, with its own games. The first rank's weights start them all."""

    def __init__(self, ranks: ProcessGroup, config: Config, context: Context) -> None:
        self._ranks = ranks
        cores = usable_cores(config.run.cores) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        seed = int(derive(context.seed, "ranks", ranks.count)[ranks.rank] >> 1)
        own = replace(context, seed=seed, cores=max(1, cores), ranks=ranks)
        self.learner = build_learner(config, replace(own, threads=min(own.threads, own.cores)))

    def obey(self, order: str, argument: Any) -> list[Any]:
        if order == "advance":
            return self._ranks.gather(self.learner.advance(argument))
        if order == "restore":
            return self._ranks.gather(self.learner.restore(argument[self._ranks.rank]))
        return self._ranks.gather(self.learner.state())


class DistributedLearner:
    def __init__(self, ranks: ProcessGroup, config: Config, context: Context) -> None:
        if config.algo != "ppo" or (context.game_info.spec.seats > 1 and not config.run.opponents):
            raise BadInputError(
                "torchrun is for --algo ppo, alone or with --opponents. Evolution uses --cluster."
            )
        self._ranks = ranks
        with self._ordering("build", (config, context)):
            self._member = _RankLearner(ranks, config, context)
        own = self._member.learner
        self.spec = replace(own.spec, copies=own.spec.copies * ranks.count)
        self.metric_names = own.metric_names

    @contextmanager
    def _ordering(self, order: str, argument: Any) -> Iterator[None]:
        self._ranks.announce((order, argument))
        self._ranks.in_step = False
        yield
        self._ranks.in_step = True

    def _everyone(self, order: str, argument: Any = None) -> list[Any]:
        with self._ordering(order, argument):
            return self._member.obey(order, argument)

    def advance(self, done: float) -> StepReport:
        advances = self._everyone("advance", done)
        for rank, advance in enumerate(advances):
            for _, games in advance.finished:
                games.copy[:] += rank * self._member.learner.spec.copies
        return replace(together(advances), metrics=advances[0].metrics)

    def policy(self) -> StoredPolicy:
        return self._member.learner.policy()

    def state(self) -> Tree:
        return {"ranks": self._everyone("state")}

    def restore(self, state: Tree) -> str | None:
        return next(filter(None, self._everyone("restore", state["ranks"])), None)

    def close(self) -> None:
        self._member.learner.close()


def run_worker_rank(ranks: ProcessGroup) -> Run:
    for number in stop_signals():  # the first rank decides when to stop, and needs us to save
        signal.signal(number, signal.SIG_IGN)
    order, argument = ranks.announce()
    if order == "build":
        member = _RankLearner(ranks, *argument)
        with closing(member.learner):
            while (message := ranks.announce())[0] != "end":
                member.obey(*message)
        argument = message[1]
    if not isinstance(argument, Run):
        raise RunError("The first rank stopped the run. Its output says why.")
    return argument
