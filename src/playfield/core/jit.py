"""numba's `njit`, with a cache on disk that never serves stale code and is never needed.

Compiled code holds the functions and constants that it uses, but numba's own cache notices only
changes to the file of the function itself.
"""

import functools
import hashlib
import importlib.util
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile

# Parsing the files properly would add a tenth of a second to every start.
_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|.+)", re.MULTILINE)


def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Use as `@jit`, or with `njit`'s options, as in `@jit(nogil=True)`."""
    if function is None:
        return functools.partial(jit, **options)
    compiled = njit(**options)(function)
    # With no folder to write to, or no source to read, each process compiles for itself.
    with suppress(RuntimeError, OSError, ValueError, KeyError):
        compiled._cache = _Cache(function)
    return compiled


kernel = jit(nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
"""`jit` for sums of floats, which vectorise only if they may be reordered."""


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _stamp(function.__module__)
        self._cache_file = _Files(self.cache_path, self._impl.filename_base, stamp)


class _Files(IndexDataCacheFile):
    """numba writes its index before the code that it points to, so a kill, a full disk or another
    process can leave the wrong code there. Each piece of code therefore says what it is."""

    def __init__(self, folder: str, name: str, stamp: str) -> None:
        super().__init__(folder, name, stamp)
        # The version is compared before the index is read, which may name classes that are gone.
        self._version: str = f"{self._version} {stamp}"

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # whatever is wrong with the files, compiling cures it
            version, saved_key, code = super().load(key)
            if (version, saved_key) == (self._version, key):
                return code
        return None

    def save(self, key: Any, code: Any) -> None:
        with suppress(OSError):
            super().save(key, (self._version, key, code))

    def _load_index(self) -> Any:
        with suppress(Exception):  # a damaged one is replaced
            return super()._load_index()
        return {}


@functools.cache
def _stamp(module: str) -> str:
    """A hash of a module's source, and of all that it imports from its own package and ours."""
    hashes, waiting = {}, [(module, Path(sys.modules[module].__file__ or ""))]
    while waiting:
        name, file = waiting.pop()
        if name not in hashes:
            hashes[name], imported = _read(name, file)
            waiting += imported
    return hashlib.sha256(repr(sorted(hashes.items())).encode()).hexdigest()


@functools.cache
def _read(module: str, file: Path) -> tuple[str, list[tuple[str, Path]]]:
    source = file.read_text("utf-8")
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    names = set()
    for origin, listed in _IMPORT.findall(source):
        members = re.findall(r"[\w.]+", listed)
        origin = origin and importlib.util.resolve_name(origin, package)
        names |= {origin, *(f"{origin}.{member}" for member in members)} if origin else set(members)
    packages = {module.partition(".")[0], __name__.partition(".")[0]}
    own = (name for name in names if name.partition(".")[0] in packages)
    files = [(name, found) for name in own for found in _files_of(name)]
    return hashlib.sha256(source.encode()).hexdigest(), files


def _files_of(name: str) -> Iterator[Path]:
    """Nothing, if `name` is a member of a module. No module is imported."""
    package, *parts = name.split(".")
    for folder in getattr(sys.modules.get(package), "__path__", ()):
        place = Path(folder, *parts)
        yield from filter(Path.is_file, (place / "__init__.py", place.with_suffix(".py")))
