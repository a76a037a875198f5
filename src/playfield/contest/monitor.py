"""The contest's result files, around an environment with the old Gym's reset and step."""

import csv
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from playfield.core.storage import writing

# cutoff.csv is ours: the episode that was still going on when the server ended.
_HEADERS = {"monitor.csv": "rlt", "cutoff.csv": "rlt", "log.csv": "lt"}
_LOG_EVERY = 1000


class Monitor:
    def __init__(self, env: Any) -> None:
        self._env, self._held = env, ExitStack()
        self._files: dict[str, Any] = {}
        self._began: float | None = None
        self._steps = self.length = self.episodes = 0
        self.score = self.total = 0.0

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def write_to(self, directory: Path) -> None:
        with writing(directory):
            directory.mkdir(parents=True, exist_ok=True)
            for name, header in _HEADERS.items():
                self._files[name] = self._held.enter_context(
                    (directory / name).open("w", newline="", encoding="utf-8")
                )
                self._add(name, *header)

    def _add(self, name: str, *row: object) -> None:
        if file := self._files.get(name):
            with writing(file.name):
                csv.writer(file).writerow(row)
                file.flush()

    def _seconds(self) -> float:
        self._began = self._began or time.monotonic()
        return round(time.monotonic() - self._began, 6)

    def reset(self) -> Any:
        self._seconds()
        self.score, self.length = 0.0, 0
        return self._env.reset()

    def step(self, action: Any) -> Any:
        _, reward, done, _ = outcome = self._env.step(action)
        self.score, self.length, self._steps = self.score + reward, self.length + 1, self._steps + 1
        if self._steps % _LOG_EVERY == 0:
            self._add("log.csv", self._steps, self._seconds())
        if done:
            self._add("monitor.csv", self.score, self.length, self._seconds())
            self.episodes, self.total = self.episodes + 1, self.total + self.score
            self.score, self.length = 0.0, 0
        return outcome

    def close(self) -> None:
        with self._held:
            if self.length:
                self._add("cutoff.csv", self.score, self.length, self._seconds())
