"""Time spent in named phases. It is only ever reported, never acted on."""

import time
from collections import defaultdict


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._last = time.perf_counter()

    def skip(self) -> None:
        """Count the time since the last lap towards nothing."""
        self._last = time.perf_counter()

    def lap(self, phase: str) -> None:
        """Count the time since the last lap towards `phase`."""
        now = time.perf_counter()
        self.seconds[f"{phase}_seconds"] += now - self._last
        self._last = now
