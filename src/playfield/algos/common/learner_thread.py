"""The thread on which a network learns, beside the one that plays."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import torch

from playfield.algos.context import Context
from playfield.core.machine import available_cores
from playfield.core.stopwatch import Stopwatch

Metrics = dict[str, float]


class LearnerThread:
    def __init__(self, context: Context, overlap: bool) -> None:
        # With one core there is nothing to overlap with: the same work is simply done in turn.
        self._beside_play = overlap and context.cores > context.threads
        self._inline = context.device == "mps"  # PyTorch can drive Metal from only one thread
        # On a machine that is all ours, a lone thread competes with the workers, and so lasts to
        # fill the pauses in which the network acts. Several would stall, waiting for one another.
        shares_cores = context.threads == 1 and context.cores >= available_cores()
        self._cores = 0 if shares_cores else context.threads
        self.busy_cores = 0
        """Those that the game's workers must leave alone just now."""
        self._pool = ThreadPoolExecutor(1, "playfield-learn", _prepare, (context.threads,))

    def submit(self, learn: Callable[[], Metrics]) -> Future[Metrics]:
        def timed() -> Metrics:
            watch = Stopwatch()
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


def _prepare(threads: int) -> None:
    """Both settings belong to the calling thread, which is why learning has one of its own."""
    torch.get_num_threads()  # or torch's lazy start-up would undo the next line
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # decaying moments otherwise slow every step
