"""Starting worker processes, calling them with a deadline, and leaving none behind."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import Future
from typing import Any

import numpy as np
import psutil

from playfield.core import limits
from playfield.core.errors import BadInputError, GameError, PlayfieldError
from playfield.games.pool import pickling
from playfield.games.pool.memory import Layout, SharedArrays
from playfield.games.pool.worker import MARKERS
from playfield.games.source import Heartbeat

_TICK_SECONDS = 0.1
_GOODBYE_SECONDS = 2.0
_MARKER_CELLS = 8  # a cache line each
_STARTING_UP = ("attach", "describe", "make", "do")
_ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


def _environment(render: bool) -> dict[str, str]:
    chosen = dict.fromkeys(_ONE_THREAD, "1") | {
        # Neither opens a window, but some games draw nothing under "dummy". Only Linux's SDL is
        # sure to have "offscreen", where a display costs milliseconds a frame if it uses OpenGL.
        "SDL_VIDEODRIVER": "offscreen" if sys.platform == "linux" else "dummy",
        "SDL_FRAMEBUFFER_ACCELERATION": "0",
        "SDL_AUDIODRIVER": "dummy",
        "PYGAME_HIDE_SUPPORT_PROMPT": "1",
        "PYTHONUNBUFFERED": "1",
        "PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path),  # noqa: PTH100
    }
    headless = sys.platform == "linux" and not os.environ.get("DISPLAY")
    defaults = {"PYTHONHASHSEED": "0"}  # or a game's sets have another order in each worker
    defaults |= {"MUJOCO_GL": "osmesa"} if render and headless else {}
    return defaults | dict(os.environ) | chosen


class Worker:
    def __init__(
        self, number: int, heartbeat: Heartbeat, shared: SharedArrays, render: bool
    ) -> None:
        self.number, self.heartbeat = number, heartbeat
        self.method = ""
        self.late = False
        # Not multiprocessing: its children import the user's script again, and torch with it.
        self.process = subprocess.Popen(  # noqa: S603
            [sys.executable, "-P", "-m", "playfield.games.pool.worker", str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=shared.descriptors,
            start_new_session=True,  # out of Ctrl-C's reach, as the next line is on Windows
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            env=_environment(render),
        )
        assert self.process.stdin is not None
        assert self.process.stdout is not None
        self.calls, self.replies = self.process.stdin, self.process.stdout

    def kill(self) -> None:
        """End the worker and whatever its game has started."""
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        elif self.process.poll() is None:
            with contextlib.suppress(psutil.Error):
                for child in psutil.Process(self.process.pid).children(recursive=True):
                    child.kill()
            self.process.kill()


class WorkerGroup:
    """Workers that share `arrays` with this process."""

    def __init__(self, count: int, layout: Layout, timeout: float, render: bool = False) -> None:
        self.timeout = timeout
        self._workers: list[Worker] = []
        self._awaited: Worker | None = None
        self._closed = threading.Event()
        started: Future[None] = Future()
        markers = ((count, _MARKER_CELLS), np.dtype(np.int64))
        shared = SharedArrays.reserve({**layout, MARKERS: markers})
        try:
            self.arrays = shared.attach()
            arguments = (started, self.arrays.pop(MARKERS), shared, render)
            threading.Thread(None, self._keep, "playfield-deadline", arguments, daemon=True).start()
            try:
                started.result()
            except KeyboardInterrupt:
                started.exception()  # so that `close` finds them all
                raise
            for number in range(count):
                self.receive(number)
        except BaseException:
            self.close()
            raise
        finally:
            shared.release()

    def _keep(
        self, started: Future[None], markers: np.ndarray, shared: SharedArrays, render: bool
    ) -> None:
        """Linux ends a worker with the thread that started it, so this one lasts until `close`."""
        try:
            for number, cells in enumerate(markers):
                self._workers.append(Worker(number, Heartbeat(cells), shared, render))
                self.send(number, "attach", shared, number)
        except Exception as error:
            started.set_exception(error)
        else:
            started.set_result(None)
        self._watch()

    def send(self, number: int, method: str, *arguments: Any) -> None:
        worker = self._workers[number]
        worker.method = method
        try:
            # Only an argument can hold the user's lambda, and plain pickle is much quicker.
            message = (pickling.dumps if arguments else pickle.dumps)((method, arguments))
        except (TypeError, ValueError, RuntimeError, pickle.PicklingError) as error:
            raise BadInputError(
                f"The game cannot be handed to a worker process: {error}. Make everything that it "
                "needs inside its factory, or set the game's workers to 0."
            ) from None
        try:
            worker.calls.write(message)
            worker.calls.flush()
        except OSError:
            return  # `receive` reports a worker that has gone

    def receive(self, number: int) -> Any:
        """The reply to the last call. A GameError counts copies as the worker does."""
        self._awaited = worker = self._workers[number]
        try:
            reply = pickle.load(worker.replies)  # noqa: S301 - from our own child
        except (EOFError, pickle.UnpicklingError):
            raise GameError(self._cause_of_death(worker), worker.heartbeat.copy) from None
        finally:
            self._awaited = None
        if isinstance(reply, PlayfieldError):
            raise reply
        return reply

    def call(self, number: int, method: str, *arguments: Any) -> Any:
        self.send(number, method, *arguments)
        return self.receive(number)

    @property
    def alive(self) -> bool:
        return all(worker.process.poll() is None for worker in self._workers)

    def kill(self) -> None:
        for worker in self._workers:
            worker.kill()

    def _patience(self, worker: Worker) -> float:
        return self.timeout + limits.WORKER_START_SECONDS * (worker.method in _STARTING_UP)

    def _cause_of_death(self, worker: Worker) -> str:
        if worker.late:
            return (
                f"it gave no answer for {self._patience(worker):g} seconds, so worker "
                f"{worker.number} was stopped. If the game is only slow, raise --game.timeout."
            )
        code = worker.process.wait()
        how = (
            f"was ended by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
        )
        return f"its process, worker {worker.number}, {how}."

    def _watch(self) -> None:
        """Kill the awaited worker once it stops getting on, which wakes `receive`."""
        seen, waited = None, 0.0
        # Counting ticks rather than reading the clock, so that a laptop's sleep is no timeout.
        while not self._closed.wait(_TICK_SECONDS):
            if (worker := self._awaited) is None:
                seen = None
                continue
            now = (worker.number, worker.method, worker.heartbeat.count, worker.heartbeat.copy)
            seen, waited = now, waited + _TICK_SECONDS if now == seen else 0.0
            worker.late = waited >= self._patience(worker)
            if worker.late or worker.process.poll() is not None:
                worker.kill()

    def close(self) -> None:
        workers, self._workers = self._workers, []
        try:
            for worker in workers:
                with contextlib.suppress(OSError):
                    worker.calls.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                for worker in workers:
                    worker.process.wait(_GOODBYE_SECONDS)
        finally:
            self._closed.set()
            for worker in workers:
                worker.kill()
                worker.process.wait()
                worker.replies.close()
            self.arrays = {}
