"""Jobs on a Dask cluster. Dask sends pickles with no authentication: trusted networks only."""

import math
import re
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from playfield.arena.executor import Executor
from playfield.core import limits
from playfield.core.errors import BadInputError, RunError, missing_extra

_POLL_SECONDS = 1.0
_USUAL_PATIENCE = 60.0


def _same(boxed: Any) -> Any:
    return boxed.value


class _Box:
    """Keeps Dask from searching a value for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


class Cluster(Executor):
    def __init__(self, address: str, patience: float) -> None:
        """`patience` is how long to go on with no workers."""
        if not re.fullmatch(r"(tcp|tls)://[^\s/]+:[0-9]{1,5}", address):
            raise BadInputError(
                f"--cluster takes a Dask scheduler, as tcp://HOST:8786, not '{address}'."
            )
        try:
            import distributed
        except ImportError as error:
            raise missing_extra("--cluster", "cluster") from error
        self._dask: Any = distributed
        self._address, self._patience = (
            address,
            _USUAL_PATIENCE if patience == math.inf else patience,
        )
        try:
            self._client = self._dask.Client(
                address, timeout=limits.CLUSTER_SECONDS, set_as_default=False
            )
        except (OSError, ValueError, OverflowError):
            raise BadInputError(
                f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and "
                f"workers with `dask worker {address} --nthreads 1`."
            ) from None

    def share(self, name: str, value: Any) -> Any:
        # A task and not scattered data, which a worker's death could take with it.
        return self.submit(_same, _Box(value))

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with self._explained():
            return self._client.submit(fn, *args, pure=False, **kwargs)

    def result(self, future: Any) -> Any:
        with self._explained():
            self._wait([future])
            return future.result()

    def as_they_end(self, futures: list[Any]) -> Iterable[Any]:
        while futures:
            with self._explained():
                done, left = self._wait(futures)
            futures = list(left)
            yield from done

    def _wait(self, futures: list[Any]) -> Any:
        manned = time.monotonic()
        while True:
            try:
                with self._client.as_current():
                    return self._dask.wait(futures, _POLL_SECONDS, "FIRST_COMPLETED")
            except TimeoutError:
                if self._client.status == "running" and self._client.nthreads():
                    manned = time.monotonic()
            if time.monotonic() - manned > self._patience:
                raise RunError(
                    f"{self._address} has had no workers for {self._patience:g} s. Start some "
                    f"with: dask worker {self._address} --nthreads 1"
                )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (
            OSError,
            CancelledError,
            self._dask.KilledWorker,
            self._dask.client.ClosedClientError,
        ) as error:
            raise RunError(f"The cluster at {self._address} failed: {error!r}.") from error

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._client.close()
