"""Independent jobs: in this process, in a worker for each core, or on a cluster."""

import math
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

from playfield.arena.executor import Executor
from playfield.games.pool.group import WorkerGroup

Job = tuple[Any, ...]
"""A function and its arguments."""


class _Deferred(Future[Any]):
    def __init__(self, job: Callable[[], Any]) -> None:
        super().__init__()
        self._job = job

    def result(self, timeout: float | None = None) -> Any:
        return self._job()


class InlineExecutor(Executor):
    """Does each job when its result is asked for."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return _Deferred(partial(fn, *args, **kwargs))

    def as_they_end(self, futures: list[Any]) -> Iterable[Any]:
        return futures


@dataclass(frozen=True, eq=False)
class _Shared:
    name: str
    value: Any = None


_received: dict[str, Any] = {}


def _with_shares(news: dict[str, Any], job: Callable[..., Any], *arguments: Any) -> Any:
    _received.update(news)
    return job(*(_received[a.name] if isinstance(a, _Shared) else a for a in arguments))


class Processes(Executor):
    """The game pool's workers, which need no main guard and die with their parent."""

    def __init__(self, count: int, timeout: float) -> None:
        self._timeout, self._threads = timeout, ThreadPoolExecutor(count, "playfield-job")
        self._crews: list[WorkerGroup] = []
        self._closed, self._own = False, threading.local()

    def share(self, name: str, value: Any) -> Any:
        return _Shared(name, value)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._threads.submit(self._do, partial(fn, **kwargs), args)

    def _do(self, job: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """Each thread has a worker, and starts another if a job was the end of it."""
        own = self._own
        if not (hasattr(own, "group") and own.group.alive):
            own.group, own.sent = WorkerGroup(1, {}, self._timeout), {}
            self._crews.append(own.group)
        shares = {a.name: a for a in arguments if isinstance(a, _Shared)}
        news = {name: a.value for name, a in shares.items() if own.sent.get(name) is not a}
        own.sent |= shares
        names = (_Shared(a.name) if isinstance(a, _Shared) else a for a in arguments)
        return None if self._closed else own.group.call(0, "do", _with_shares, news, job, *names)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for group in self._crews:
            group.kill()
        self._threads.shutdown()
        for group in self._crews:
            group.close()


def open_executor(
    cores: int, cluster: str = "", timeout: float = math.inf, apart: bool = False
) -> Executor:
    """`timeout` is for one step of a job's game. `apart` keeps even one job out of this process."""
    if cluster:
        from playfield.arena.cluster import Cluster

        return Cluster(cluster, timeout)
    return Processes(cores, timeout) if cores > 1 or apart else InlineExecutor()
