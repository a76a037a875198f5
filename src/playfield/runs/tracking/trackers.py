"""Each service is called from a thread of its own, so that none can slow or stop the run."""

import hashlib
import importlib.util
import logging
import platform
import queue
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec

from playfield.core import limits
from playfield.core.errors import BadInputError, missing_extra
from playfield.core.storage import write_bytes
from playfield.runs.tracking.services import SERVICES, Service

log = logging.getLogger("playfield")

FILE = "tracking.json"


class _Stored(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1, le=1)]
    asked_by: str
    """A digest of the machine and account, so that a stranger's run never connects by itself."""
    run_ids: dict[str, str]


def _whoever_is_here() -> str:
    return hashlib.sha256(repr((platform.node(), Path.home())).encode()).hexdigest()


def _read(path: Path) -> _Stored:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=_Stored)
    except (OSError, ValueError) as error:
        if path.exists():
            log.warning("%s cannot be read (%s), so any tracking starts anew.", path, error)
        return _Stored(1, "", {})


def _is_installed(name: str) -> bool:
    return name in SERVICES and importlib.util.find_spec(name) is not None


class Trackers:
    def __init__(self, asked: Sequence[str]) -> None:
        for name in asked:
            if name not in SERVICES:
                raise BadInputError(f"--track takes {' or '.join(SERVICES)}, not '{name}'.")
            if not _is_installed(name):
                raise missing_extra(f"--track {name}", name)
        self._asked, self._lock = asked, threading.Lock()
        self._threads: list[threading.Thread] = []
        self._queues: list[queue.SimpleQueue[Callable[[Service], None] | None]] = []

    @property
    def is_active(self) -> bool:
        return any(thread.is_alive() for thread in self._threads)

    def start(self, run: Path, settings: Mapping[str, Any]) -> None:
        """Those asked for now, and those that the same user asked for earlier in this run."""
        stored = _read((run := run.resolve()) / FILE)
        trusted = stored.asked_by == _whoever_is_here()
        names = dict.fromkeys(
            [*self._asked, *filter(_is_installed, stored.run_ids if trusted else ())]
        )
        for name in stored.run_ids.keys() & SERVICES.keys() - names.keys():
            log.info(
                "This run was tracked with %s elsewhere. To go on so, add --track %s.", name, name
            )
        ours = _Stored(1, _whoever_is_here(), {x: stored.run_ids.get(x, "") for x in names})

        def connect(name: str) -> Service:
            service = SERVICES[name](run, ours.run_ids[name], settings)
            with self._lock:
                ours.run_ids[name] = service.run_id
                write_bytes(run / FILE, msgspec.json.encode(ours))
            return service

        if names:
            write_bytes(run / FILE, msgspec.json.encode(ours))
        for name in names:
            self._queues.append(calls := queue.SimpleQueue[Any]())
            self._threads.append(
                threading.Thread(None, _serve, name, (name, connect, calls), daemon=True)
            )
            self._threads[-1].start()

    def _tell(self, call: Callable[[Service], None] | None) -> None:
        for calls in self._queues:
            calls.put(call)

    def log(self, step: int, values: Mapping[str, float | None]) -> None:
        known = {name: float(value) for name, value in values.items() if value is not None}
        self._tell(lambda service: service.log(step, known))

    def add_video(self, path: Path) -> None:
        whole = path.resolve()
        self._tell(lambda service: service.add_video(whole))

    def finish(self, status: str) -> None:
        self._tell(lambda service: service.finish(status))
        self._tell(None)
        deadline = time.monotonic() + limits.TRACKER_SECONDS
        for thread in self._threads:
            while thread.is_alive() and time.monotonic() < deadline:
                thread.join(0.1)
            if thread.is_alive():
                log.warning("%s does not answer, so it lacks part of the run's logs.", thread.name)


def _serve(name: str, connect: Callable[[str], Service], calls: queue.SimpleQueue[Any]) -> None:
    def warn(error: Exception) -> None:
        cause = str(error).strip().partition("\n")[0][:300]
        log.warning("%s failed: %s The run goes on, and its own logs are whole.", name, cause)

    try:
        service, has_failed = connect(name), False
    except Exception as error:
        return warn(error)
    for call in iter(calls.get, None):
        try:
            call(service)
        except Exception as error:
            if not has_failed:
                warn(error)
            has_failed = True
    return None
