"""The thread on which a network learns, beside the one that plays."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import torch

from playfield.algos.context import Context
from playfield.core.machine import available_cores
from playfield.core.stopwatch import Stopwatch
from playfield.nets.cpu.threads import prepare_thread, sharing_work
from playfield.nets.tensors import using_threads

Metrics = dict[str, float]


class LearnerThread:
    def __init__(
        self, context: Context, overlap: bool, device: torch.device, compiled: bool
    ) -> None:
        """With `compiled` layers, their threads take the place of torch's."""
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None
        # With one core there is nothing to overlap with: the same work is simply done in turn.
        self._beside_play = overlap and context.cores > context.threads
        self._inline = device.type == "mps"  # PyTorch can drive Metal from only one thread
        # On a machine that is all ours, a lone thread competes with the workers, and so lasts to
        # fill the pauses in which the network acts. Several would stall, waiting for one another.
        shares_cores = context.threads == 1 and context.cores >= available_cores()
        self._cores = 0 if shares_cores else context.threads
        self.busy_cores = 0
        """Those that the game's workers must leave alone just now."""
        self._threads = (1, context.threads) if compiled else (context.threads, 1)
        self._pool = ThreadPoolExecutor(1, "playfield-learn", prepare_thread, self._threads[:1])

    @contextmanager
    def lending_threads(self) -> Iterator[None]:
        """The calling thread gets as many as learning has."""
        with using_threads(self._threads[0]), sharing_work(self._threads[1]):
            yield

    @contextmanager
    def _on_own_stream(self) -> Iterator[None]:
        """On the usual CUDA stream, each action would wait for the gradient steps before it."""
        if self._stream is None:
            yield
            return
        self._stream.wait_stream(torch.cuda.default_stream(self._stream.device))
        with torch.cuda.stream(self._stream):
            yield
        self._stream.synchronize()

    def submit(self, learn: Callable[[], Metrics]) -> Future[Metrics]:
        def timed() -> Metrics:
            watch = Stopwatch()
            with sharing_work(self._threads[1]), self._on_own_stream():
                metrics = learn()
            watch.lap("learn")
            self.busy_cores = 0
            return metrics | watch.seconds

        self.busy_cores = self._cores
        if self._inline:
            learning = Future[Metrics]()
            learning.set_result(timed())
            return learning
        learning = self._pool.submit(timed)
        if not self._beside_play:
            learning.result()
        return learning

    def close(self) -> None:
        self._pool.shutdown()
