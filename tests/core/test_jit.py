import errno
import importlib
import sys
import tempfile
from pathlib import Path

import pytest
from numba.core.caching import IndexDataCacheFile

from playfield.core import jit

FILES = {
    "__init__": "",
    "constants": "BONUS = 1",
    "learner": "",
    "helpers": "from playfield.core.jit import jit\nfrom .constants import BONUS\n"
    "@jit\ndef helper(x): return x + BONUS",
    "game": "from playfield.core.jit import jit\nfrom kernels import (\n  helpers,\n)\n"
    "@jit(nogil=True)\ndef step(x): return 10 * helpers.helper(x)",
}


def forget():
    for name in [name for name in sys.modules if name.partition(".")[0] == "kernels"]:
        del sys.modules[name]
    jit._stamp.cache_clear()
    jit._read.cache_clear()
    importlib.invalidate_caches()


def start():
    """What a new process would compute, and whether its code came from the cache."""
    forget()
    step = importlib.import_module("kernels.game").step
    return step(1), bool(step.stats.cache_hits)


@pytest.fixture(autouse=True)
def _package(tmp_path, monkeypatch):
    Path("kernels").mkdir()
    for name, text in FILES.items():
        Path(f"kernels/{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    forget()


def fail(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_code_is_compiled_again_exactly_when_a_file_that_it_uses_changes():
    assert start() == (20, False)
    Path("kernels/learner.py").write_text("RATE = 2")
    assert start() == (20, True)
    Path("kernels/helpers.py").write_text(FILES["helpers"].replace("x + ", "2 * x + "))
    assert start() == (30, False)
    Path("kernels/constants.py").write_text("BONUS = 5")
    assert start() == (70, False)


def test_a_save_that_fails_half_way_leaves_no_stale_code(monkeypatch):
    start()
    Path("kernels/constants.py").write_text("BONUS = 5")
    monkeypatch.setattr(IndexDataCacheFile, "_save_data", fail)
    assert [start(), start()] == [(60, False)] * 2


def test_a_damaged_cache_is_replaced():
    start()
    for file in Path("kernels/__pycache__").iterdir():
        file.write_bytes(b"")
    assert [start(), start()] == [(20, False), (20, True)]


def test_with_no_writable_folder_it_compiles_without_a_cache(monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", fail)  # how numba tries a folder
    assert [start(), start()] == [(20, False)] * 2
