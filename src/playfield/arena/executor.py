"""What every way of running independent jobs offers."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent import futures
from concurrent.futures import as_completed
from typing import Any

Job = tuple[Any, ...]
"""A function and its arguments."""


class Executor(futures.Executor):
    """Shutting one down ends the jobs in progress."""

    def share(self, name: str, value: Any) -> Any:
        """An argument for many jobs, which reaches each worker once. It replaces the last of that
        name."""
        return value

    def result(self, future: Any) -> Any:
        return future.result()

    def each_result(self, jobs: Sequence[Job]) -> Iterator[Any]:
        """As each job ends."""
        return map(self.result, self.as_they_end([self.submit(*job) for job in jobs]))

    def as_they_end(self, futures: list[Any]) -> Iterable[Any]:
        return as_completed(futures)
