"""What every way of running independent jobs offers."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent import futures
from concurrent.futures import FIRST_COMPLETED, wait
from typing import Any

Job = tuple[Any, ...]
"""A function and its arguments."""

_POLL_SECONDS = 0.2
"""On Windows, Ctrl-C is heard only between two waits."""


class Executor(futures.Executor):
    """Shutting one down ends the jobs in progress."""

    def share(self, name: str, value: Any) -> Any:
        """An argument for many jobs, which reaches each worker once. It replaces the last of that
        name."""
        return value

    def result(self, future: Any) -> Any:
        return next(iter(self.as_they_end([future]))).result()

    def each_result(self, jobs: Sequence[Job]) -> Iterator[Any]:
        """As each job ends."""
        return map(self.result, self.as_they_end([self.submit(*job) for job in jobs]))

    def as_they_end(self, futures: list[Any]) -> Iterable[Any]:
        waiting = list(futures)
        while waiting:
            done = wait(waiting, _POLL_SECONDS, FIRST_COMPLETED).done
            yield from (future for future in waiting if future in done)
            waiting = [future for future in waiting if future not in done]
