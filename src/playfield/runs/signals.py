"""Holding back Ctrl-C and SIGTERM until a checkpoint can be written."""

import signal
import threading
from types import FrameType
from typing import Any, Self


def stop_signals() -> list[signal.Signals]:
    """The signals that ask a run to stop. A closed terminal counts, unless under nohup, and so
    does Ctrl-Break on Windows."""
    hang_up = getattr(signal, "SIGHUP", None) or getattr(signal, "SIGBREAK", None)
    heard = [hang_up] if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *heard]


class DeferredSignals:
    """The first signal is only noted. A second Ctrl-C acts at once, for a game that hangs."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._before: dict[signal.Signals, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._before = {number: signal.signal(number, self._note) for number in stop_signals()}
        return self

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self.received and number == signal.SIGINT:
            raise KeyboardInterrupt
        self.received = self.received or number

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)
