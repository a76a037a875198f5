"""Importing the user's own code, named as `file.py:Name` or `package.module:Name`."""

import importlib.machinery
import importlib.util
import sys
import traceback
import zlib
from pathlib import Path
from types import ModuleType
from typing import Any

from playfield.core.errors import BadInputError, did_you_mean

_PACKAGE = Path(__file__).parents[1]


class UntrustedCodeError(BadInputError):
    """A stored file names code, and the user has not agreed to run it."""

    def __init__(self, file: Path, references: list[str]) -> None:
        super().__init__(
            f"{file} uses code of its own: {', '.join(references)}. Playfield imports code that "
            "only a file names when you say so. If you trust it, add --trust-code "
            "(trust_code=True in Python), or name it yourself."
        )


def pin(reference: str) -> str:
    """The same reference in a form that holds from any folder. Nothing is imported."""
    source, _, name = reference.rpartition(":")
    if not source or not name.isidentifier():
        raise BadInputError(f"'{reference}' must name a class or function, as in my_file.py:Name.")
    if not source.lower().endswith(".py"):
        return reference
    return f"{find_file(source)}:{name}"


def find_file(source: str) -> Path:
    path = Path(source).expanduser()
    if not path.is_file():
        close = did_you_mean(path.name, (file.name for file in path.parent.glob("*.py")))
        raise BadInputError(f"There is no file {source}.{close}")
    return path.resolve()


def import_module(name: str) -> ModuleType:
    """Import a module that the user named, from the current folder too."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the user's module exists, and one of its own imports failed
        raise BadInputError(
            f"There is no module '{name}'. Install it, or name a file, as in my_file.py:Name."
        ) from None


def load(reference: str) -> Any:
    source, _, name = reference.rpartition(":")
    module = _import_file(Path(source)) if source.lower().endswith(".py") else import_module(source)
    if not callable(getattr(module, name, None)):
        names = [key for key, value in vars(module).items() if callable(value)]
        raise BadInputError(f"{source} has no class or function {name}.{did_you_mean(name, names)}")
    return getattr(module, name)


class _UncachedLoader(importlib.machinery.SourceFileLoader):
    """Leaves no __pycache__ beside the user's file."""

    def set_data(self, *arguments: Any, **options: Any) -> None:
        pass


def _import_file(path: Path) -> ModuleType:
    # The name is unique to this text at this path, so that files never stand in for each other.
    name = f"playfield_user_{zlib.crc32(bytes(path) + path.read_bytes()):08x}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_loader(name, _UncachedLoader(name, str(path)))
        assert spec is not None
        assert spec.loader is not None
        if str(path.parent) not in sys.path:
            sys.path.insert(0, str(path.parent))  # as when the file is run, for its neighbours
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def user_traceback(error: BaseException) -> str:
    """The traceback of `error` from the point where it left Playfield's own code."""
    trace = error.__traceback__
    while trace is not None and _PACKAGE in Path(trace.tb_frame.f_code.co_filename).parents:
        trace = trace.tb_next
    return "".join(traceback.format_exception(type(error), error, trace)) if trace else ""
