"""Threads for compiled layers. Unlike torch's own, they sleep when idle, and so leave their cores
to the game."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch

from playfield.core.state import split_rows

_MOST_THREADS = 256
_SHARES_A_THREAD = 2


class _Setting(threading.local):
    threads = 1


def prepare_thread(torch_threads: int = 1) -> None:
    """Both settings belong to the calling thread."""
    torch.get_num_threads()  # or torch's lazy start-up would undo the next line
    torch.set_num_threads(torch_threads)
    torch.set_flush_denormal(True)  # decaying moments otherwise slow every step


_setting = _Setting()
_helpers = ThreadPoolExecutor(_MOST_THREADS, "playfield-share", prepare_thread)


@contextmanager
def sharing_work(threads: int) -> Iterator[None]:
    """Within this, the calling thread's compiled layers run on that many threads."""
    before, _setting.threads = _setting.threads, threads
    try:
        yield
    finally:
        _setting.threads = before


def shares_of(count: int, least: int = 1) -> list[slice]:
    """More than there are threads, so that a slow core can take fewer."""
    wanted = 1 if _setting.threads == 1 else _SHARES_A_THREAD * _setting.threads
    return split_rows(count, max(1, min(wanted, count // least)))


def share_out(work: Callable[[int, slice], None], shares: list[slice]) -> None:
    """Each share must have its own sums, so that they round alike whichever thread takes it."""
    waiting = enumerate(shares)

    def take_turns() -> None:
        for number, share in waiting:
            work(number, share)

    helpers = [_helpers.submit(take_turns) for _ in range(min(_setting.threads, len(shares)) - 1)]
    try:
        take_turns()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
