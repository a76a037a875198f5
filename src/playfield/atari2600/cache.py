"""Object files on disk. The cache is never needed: whatever goes wrong with it costs a compile."""

import functools
import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from playfield.atari2600.compiler.machine import host, llvm
from playfield.core.errors import PlayfieldError
from playfield.core.storage import Format

_FORMAT = Format("atari code")
_KEPT_SECONDS = 60 * 24 * 3600


def folder() -> Path:
    root = os.environ.get("PLAYFIELD_CACHE") or platformdirs.user_cache_path("playfield")
    return Path(root, "atari2600")


@functools.cache
def _source() -> bytes:
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


def key_of(purpose: str, *details: object) -> str:
    """It covers all that the code depends on: this package, LLVM, the processor and `details`."""
    described = repr((details, host(), llvm().llvm_version_info)).encode()
    return f"{purpose}-{hashlib.sha256(_source() + described).hexdigest()[:32]}"


def read(key: str) -> bytes | None:
    with suppress(PlayfieldError, KeyError, AttributeError, TypeError):
        stored = _FORMAT.read(folder() / f"{key}.safetensors")
        if stored["key"] == key:
            return bytes(stored["code"].tobytes())
    return None


def write(key: str, code: bytes) -> None:
    with suppress(PlayfieldError, OSError):
        folder().mkdir(parents=True, exist_ok=True)
        stored = {"key": key, "code": np.frombuffer(code, np.uint8)}
        _FORMAT.write(folder() / f"{key}.safetensors", stored)
        for path in folder().glob("*.safetensors"):  # such as those of earlier versions
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()
