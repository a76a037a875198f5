"""The four pieces of machine code that a batch runs: from memory, the disk or the compiler."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar

import numpy as np

from playfield.atari2600 import cache, observations, scoring, steps
from playfield.atari2600.compiler.functions import Module
from playfield.atari2600.compiler.machine import Library, UnavailableError, compile_text
from playfield.atari2600.games import Game, Variant
from playfield.atari2600.hardware.cartridge import LARGEST
from playfield.atari2600.memory import LAYOUT

NO_PROFILE = np.zeros((2, LARGEST), np.uint16)

_LOADED: dict[str, Library] = {}
_REPLACED: list[Library | None] = []
"""Nothing is ever freed, as a thread might be inside it."""


def read_profile(data: bytes) -> np.ndarray:
    return np.frombuffer(data, NO_PROFILE.dtype).reshape(NO_PROFILE.shape)


def _stored(key: str) -> Library | None:
    if key not in _LOADED and (code := cache.read(key)):
        _LOADED.setdefault(key, Library(code))
    return _LOADED.get(key)


def _library(key: str, text: Callable[[], str]) -> Library:
    if not (library := _stored(key)):
        try:
            code = compile_text(text())
        except (RuntimeError, OSError) as error:  # from an LLVM that has changed, or lost sources
            raise UnavailableError(f"The Atari core does not compile here: {error}") from error
        cache.write(key, code)
        library = _LOADED.setdefault(key, Library(code))
    return library


def interpreter_text() -> str:
    module = Module(LAYOUT)
    for entry_point in steps.ENTRY_POINTS:
        module.export(entry_point)
    return module.text()


def interpreter() -> Library:
    """It serves every ROM, and holds the frame rules too."""
    return _library(cache.key_of("interpreter"), interpreter_text)


def rules(game: Game) -> Library:
    key = cache.key_of(f"rules-{game.name}", game)
    return _library(key, lambda: Module(LAYOUT).export(scoring.keep_score, game).text())


def observer(kind: observations.Kind, small: observations.Small | None) -> Library:
    key = cache.key_of(kind, small)
    return _library(key, lambda: Module(LAYOUT).export(observations.observe, kind, small).text())


def translation_key(game: Game) -> str:
    return cache.key_of(f"translation-{game.name}", game)


class Translation:
    """A ROM's translation, which may still be on its way.

    It is compiled in another process. In a thread it would hold llvmlite's lock, which numba needs,
    and it could not be stopped. Each takes its turn, as a run may have dozens of games.
    """

    _compiler: "ClassVar[subprocess.Popen[bytes] | None]" = None

    def __init__(self, variant: Variant) -> None:
        self._key = translation_key(variant.game)
        self._library = _stored(self._key)
        self._rom, self._code = variant.rom, b""
        self._process: subprocess.Popen[bytes] | None = None
        self._waiter: threading.Thread | None = None
        self._profile = NO_PROFILE
        self._is_due = not self._library

    def extend(self, profile: np.ndarray) -> None:
        """Translate again if play has reached new code, as it does in a game's later levels."""
        if self._waiter and self._waiter.is_alive():
            return
        if stored := cache.read(f"{self._key}-profile"):
            self._profile = np.maximum(self._profile, read_profile(stored))
        if ((profile[0] > 0) & (self._profile[0] == 0)).any():
            self._profile, self._is_due = np.maximum(self._profile, profile), True

    def _start(self) -> None:
        self._is_due = False
        with suppress(OSError):  # the interpreter plays on
            Translation._compiler = self._process = subprocess.Popen(  # noqa: S603
                [sys.executable or "", "-P", "-m", f"{__package__}.warm_up"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            )
            self._waiter = threading.Thread(target=self._receive, daemon=True)
            self._waiter.start()

    def _receive(self) -> None:
        assert self._process
        output, _ = self._process.communicate(self._profile.tobytes() + self._rom)
        # The key shows that the other process ran the same source, which may have been edited.
        _, found, code = output.partition(self._key.encode())
        if found and self._process.returncode == 0:
            cache.write(self._key, code)
            if self._profile.any():
                cache.write(f"{self._key}-profile", self._profile.tobytes())
            self._code = code

    def address(self) -> int:
        """Of the entry point, or 0 while there is none."""
        if self._is_due and (not self._compiler or self._compiler.returncode is not None):
            self._start()
        if self._code:
            _REPLACED.append(_LOADED.get(self._key))
            self._library = _LOADED[self._key] = Library(self._code)
            self._code = b""
        return self._library.address("translated") if self._library else 0

    def wait(self) -> None:
        if self._is_due:
            self._start()
        if self._waiter:
            self._waiter.join()

    def close(self) -> None:
        self._is_due = False
        if self._process and self._waiter:
            self._process.kill()
            self._waiter.join()
