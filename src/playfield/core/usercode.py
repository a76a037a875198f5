"""Importing the user's own code, named as `file.py:Name` or `package.module:Name`."""

import importlib.machinery
import importlib.util
import os
import re
import sys
import traceback
import zlib
from pathlib import Path
from types import ModuleType
from typing import Any

from playfield.core.errors import BadInputError, did_you_mean

_PACKAGE = Path(__file__).parents[1]
_RELATIVE_IMPORT = re.compile(rb"^[ \t]*from +(\.+)[\w. ]*import\b", re.MULTILINE)
_imported: dict[str, ModuleType] = {}


class UntrustedCodeError(BadInputError):
    """A stored file names code, and the user has not agreed to run it."""

    def __init__(self, file: Path, references: list[str]) -> None:
        super().__init__(
            f"{file} uses code of its own: {', '.join(references)}. Playfield imports code that "
            "only a file names when you say so. If you trust it, add --trust-code "
            "(trust_code=True in Python), or name it yourself."
        )


def pin(reference: str, flag: str = "") -> str:
    """The same reference in a form that holds from any folder. Nothing is imported. `flag` is how
    the user can name it again."""
    source, _, name = reference.rpartition(":")
    if not source or not name.isidentifier():
        raise BadInputError(f"'{reference}' must name a class or function, as in my_file.py:Name.")
    if not source.lower().endswith(".py"):
        return reference
    cure = f" If it has moved, say where it is now: {flag} FILE.py:{name}" if flag else ""
    return f"{path_as_text(find_file(source, cure))}:{name}"


def path_as_text(path: Path) -> str:
    """Fit to be stored and printed, even if it is not UTF-8. `path_from_text` is the inverse."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def path_from_text(text: str) -> Path:
    if (path := Path(text).expanduser()).exists():
        return path
    return Path(re.sub(r"\\x([89a-f][0-9a-f])", lambda x: chr(0xDC00 + int(x[1], 16)), str(path)))


def find_file(source: str, cure: str = "") -> Path:
    path = path_from_text(source)
    if not path.is_file():
        close = did_you_mean(path.name, (file.name for file in path.parent.glob("*.py")))
        raise BadInputError(f"There is no file {source}.{close}{cure}")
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
    is_file = source.lower().endswith(".py")
    module = _import_file(path_from_text(source)) if is_file else import_module(source)
    if not callable(getattr(module, name, None)):
        names = [key for key, value in vars(module).items() if callable(value)]
        raise BadInputError(f"{source} has no class or function {name}.{did_you_mean(name, names)}")
    return getattr(module, name)


class _UncachedLoader(importlib.machinery.SourceFileLoader):
    """Leaves no __pycache__ beside the user's file."""

    def set_data(self, *arguments: Any, **options: Any) -> None:
        pass


def _import_file(path: Path) -> ModuleType:
    # Each text at each path is a module of its own, so that files never stand in for each other.
    source = path.read_bytes()
    alias = f"playfield_user_{zlib.crc32(bytes(path) + source):08x}"
    if alias not in _imported:
        package = _top_package(path, source)
        # Neighbours as when the file is run, and packages as when it is run with `python -m`.
        if not package and str(path.parent) not in sys.path:
            sys.path.insert(0, str(path.parent))
        roots = (path.parent, (package or _outermost(path)).parent, Path.cwd())
        sys.path += [root for root in dict.fromkeys(map(str, roots)) if root not in sys.path]
        importlib.invalidate_caches()
        _imported[alias] = _import_member(path, package, alias) if package else _run(path, alias)
    return _imported[alias]


def _outermost(member: Path) -> Path:
    """The outermost package that a file or folder is in, or else itself."""
    while (member.parent / "__init__.py").is_file() and member.parent != member:
        member = member.parent
    return member


def _top_package(path: Path, source: bytes) -> Path | None:
    """The folder of the package that a file needs around it, if it has relative imports."""
    if not _RELATIVE_IMPORT.search(source):
        return None
    texts = [source, *(file.read_bytes() for file in path.parent.glob("*.py") if file.is_file())]
    levels = max(len(dots) for text in texts for dots in _RELATIVE_IMPORT.findall(text))
    return _outermost(path.parents[min(levels, len(path.parents)) - 1])


def _is_found_at(name: str, place: Path) -> bool:
    """Whether `import name` gives the file or folder, here and in any process that this starts."""
    try:
        spec = importlib.util.find_spec(name) if "." not in name else None
    except ValueError:  # a module that was made by hand
        return False
    return spec is not None and str(place) in (
        spec.origin,
        *(spec.submodule_search_locations or ()),
    )


def _run(path: Path, alias: str) -> ModuleType:
    free = path.stem not in sys.modules and _is_found_at(path.stem, path)
    name = path.stem if free else alias
    module = _execute(importlib.util.spec_from_loader(name, _UncachedLoader(name, str(path))))
    if not free:
        import cloudpickle

        cloudpickle.register_pickle_by_value(module)  # no other process can import that name
    return module


def _import_member(path: Path, package: Path, alias: str) -> ModuleType:
    inside = [x for x in path.relative_to(package).with_suffix("").parts if x != "__init__"]
    name = ".".join([package.name, *inside])
    if _is_found_at(package.name, package) and sys.modules.get(name) not in _imported.values():
        return importlib.import_module(name)
    # Another package has its name, or the file has changed since it was imported.
    init = package / "__init__.py"
    if init.is_file():
        spec = importlib.util.spec_from_file_location(alias, init)
    else:
        spec = importlib.machinery.ModuleSpec(alias, None, is_package=True)
        spec.submodule_search_locations = [str(package)]
    _execute(spec)
    return importlib.import_module(".".join([alias, *inside]))


def _execute(spec: Any) -> ModuleType:
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[spec.name]
        raise
    return module


def user_traceback(error: BaseException) -> str:
    """The traceback of `error` from the point where it left Playfield's own code."""
    trace = error.__traceback__
    while trace is not None and _PACKAGE in Path(trace.tb_frame.f_code.co_filename).parents:
        trace = trace.tb_next
    return "".join(traceback.format_exception(type(error), error, trace)) if trace else ""
