"""Independent jobs, on this machine's cores."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed
from typing import Any

from playfield.games.pool.crew import Crew


class Here(Executor):
    """Does each job at once, in this process."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


class Processes(Executor):
    """The game pool's workers, which need no main guard and die with their parent. Shutting down
    ends jobs in progress."""

    def __init__(self, count: int, timeout: float = math.inf) -> None:
        self._timeout, self._threads = timeout, ThreadPoolExecutor(count, "playfield-job")
        self._crews: list[Crew] = []
        self._closed, self._own = False, threading.local()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._threads.submit(self._do, fn, args, kwargs)

    def _do(self, *job: Any) -> Any:
        """Each thread has a worker, and starts another if a job was the end of it."""
        crew = getattr(self._own, "crew", None)
        if crew is None or not crew.alive:
            self._own.crew = crew = Crew(1, {}, self._timeout)
            self._crews.append(crew)
        return None if self._closed else crew.call(0, "do", *job)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for crew in self._crews:
            crew.kill()
        self._threads.shutdown()
        for crew in self._crews:
            crew.close()


def open_executor(cores: int) -> Executor:
    return Processes(cores) if cores > 1 else Here()


def each_result(executor: Executor, jobs: Sequence[tuple[Any, ...]]) -> Iterator[Any]:
    """As each job ends. A job is a function and its arguments."""
    if isinstance(executor, Here):  # so that each result can be stored before the next job starts
        return (job(*arguments) for job, *arguments in jobs)
    return (future.result() for future in as_completed([executor.submit(*job) for job in jobs]))
