"""A time limit on the user's code, in this process."""

import ctypes
import signal
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


class Late(BaseException):
    """Not an Exception, so that the user's own `except Exception` does not swallow it."""


def deadline(seconds: float) -> AbstractContextManager[None]:
    """Raises `Late` inside a block that takes longer."""
    is_main = threading.current_thread() is threading.main_thread()
    return (_by_alarm if is_main and hasattr(signal, "setitimer") else _by_timer)(seconds)


@contextmanager
def _by_alarm(seconds: float) -> Iterator[None]:
    def ring(*_: object) -> None:
        raise Late

    before = signal.signal(signal.SIGALRM, ring)
    pending = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *pending)
        signal.signal(signal.SIGALRM, before)


@contextmanager
def _by_timer(seconds: float) -> Iterator[None]:
    """For Windows and for other threads. It takes effect only once a blocking call has returned."""
    thread, interrupt = (
        ctypes.c_ulong(threading.get_ident()),
        ctypes.pythonapi.PyThreadState_SetAsyncExc,
    )
    timer = threading.Timer(
        min(seconds, threading.TIMEOUT_MAX), interrupt, (thread, ctypes.py_object(Late))
    )
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()  # so that it cannot strike after the block
