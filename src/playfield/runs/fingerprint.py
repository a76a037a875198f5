"""A digest of the user's own files that a run depends on, so that an edit is noticed.

Imports are found by reading the source. None of the user's code runs.
"""

import ast
import functools
import hashlib
import importlib.util
import inspect
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from playfield.core.usercode import path_from_text
from playfield.games.config import GameConfig
from playfield.games.names import names_code
from playfield.runs.config.config import CODE_KEYS, Config
from playfield.runs.named_policies import pin_agents

Fingerprint = dict[str, str]
"""Each file's SHA-256, by a name that stays the same when the project is moved."""

_PLAYFIELD = Path(__file__).resolve().parents[1]
_MODULE_IN_TEXT = re.compile(r"([A-Za-z_][\w.]{0,200})(:[\w.-]+)?")


def fingerprint(config: Config) -> Fingerprint:
    """Of the game, shaping, behaviour, other agents and recordings, with the modules beside them
    that they import, and of any ROM or level file. Empty for a run that uses none."""
    return fingerprint_files(own_files(config))


def own_files(config: Config) -> list[Path]:
    others = map(_file_in, (*config.run.opponents, config.run.teacher, *config.run.demos))
    return [*game_files(config.game_config), *filter(None, others)]


def game_files(game_config: GameConfig) -> list[Path]:
    game, wrappers = game_config.game, game_config.settings.wrappers
    code = [game.name] * names_code(game.name) + [getattr(wrappers, key) for key in CODE_KEYS]
    sources = [_find_source(reference) for reference in code if reference]
    sources += [_source_of(game.factory), *map(_file_in, (game.name, *game_config.levels))]
    return list(filter(None, sources))


def agent_files(name: str) -> list[Path]:
    """Of an AGENT as the user named it, if they did."""
    return list(filter(None, map(_file_in, pin_agents([name] if name else []))))


def _file_in(name: str) -> Path | None:
    """Names of files are pinned to absolute paths by now, and no other name is one."""
    return path if (path := path_from_text(re.sub(r":\w*$", "", name))).is_absolute() else None


def fingerprint_files(paths: Iterable[Path]) -> Fingerprint:
    found: dict[Path, str] = {}
    for path in filter(os.path.isfile, dict.fromkeys(paths)):
        files = _with_imports(path) if path.suffix.lower() == ".py" else [path]
        for file in files:
            found.setdefault(file, Path(os.path.relpath(file, path.parent)).as_posix())
    digests: Fingerprint = {}
    for file, name in found.items():
        with suppress(OSError):
            data = file.read_bytes()
            data = data.replace(b"\r\n", b"\n") if file.suffix.lower() == ".py" else data
            label = f"{name} ({len(digests) + 1})" if name in digests else name
            digests[label] = hashlib.sha256(data).hexdigest()
    return digests


def changed_files(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The names of the files that were edited, added or removed. A new name is no change."""
    old, new = set(before.values()), set(now.values())
    edited = {name for name in before.keys() & now.keys() if before[name] != now[name]}
    gone = {name for name, digest in before.items() if digest not in new}
    return sorted(edited | gone | {name for name, digest in now.items() if digest not in old})


def _find_source(reference: str) -> Path | None:
    source = reference.rpartition(":")[0]
    if source.lower().endswith(".py"):
        return path_from_text(source)
    roots = [Path.cwd()]
    with suppress(ImportError, ValueError):
        # Of a top-level name, this imports nothing.
        if spec := importlib.util.find_spec(source.partition(".")[0]):
            places = spec.submodule_search_locations or [spec.origin or ""]
            roots[:0] = [Path(place).parent for place in places]
    files = (file for root in roots for file in _module_files(root, source)[-1:])
    return next(files, None)


def _source_of(factory: Any) -> Path | None:
    while isinstance(factory, functools.partial):
        registered = factory.args and getattr(factory.args[0], "entry_point", None)
        factory = registered or factory.func
    if isinstance(factory, str):
        return _find_source(factory)
    try:
        return Path(inspect.getfile(factory)).resolve()
    except (TypeError, OSError):  # there is none, or it was typed at a prompt
        return None


def _with_imports(start: Path) -> list[Path]:
    packages = [start.parent]
    while (packages[-1] / "__init__.py").is_file() and packages[-1] != packages[-1].parent:
        packages.append(packages[-1].parent)
    # A package's folders need no __init__.py, so a module may also be named from further up.
    above = [folder for folder in start.parents if folder.is_relative_to(Path.cwd())]
    roots = [root for root in dict.fromkeys([*packages, *above]) if not _holds_libraries(root)]
    own = packages[-2].name if len(packages) > 1 else None
    files = [start, *(folder / "__init__.py" for folder in packages[:-1])]
    for file in files:  # it grows meanwhile
        for level, module in _imports(file):
            places = file.parents[level - 1 : level] if level else roots
            if not level and module.partition(".")[0] == own:
                places = [packages[-1]]
            for found in (each for root in places for each in _module_files(root, module)):
                if found not in files and not found.is_relative_to(_PLAYFIELD):
                    files.append(found)
    return files


def _holds_libraries(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages")


def _module_files(root: Path, module: str) -> list[Path]:
    """The files that importing `module` from `root` runs, outermost first."""
    files = []
    for part in filter(None, module.split(".")):
        root /= part
        files += [root / "__init__.py", root.with_name(f"{part}.py")]
    return list(filter(os.path.isfile, files))


def _imports(file: Path) -> Iterator[tuple[int, str]]:
    """Each module that the file may import, with the number of dots that lead its name."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return  # whoever imports it reports that
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, f"{node.module or ''}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Call) and re.search(
            "import|register|make", ast.unparse(node.func)
        ):
            # As in import_module("rules") and register(entry_point="rules:Game").
            for argument in (*node.args, *(keyword.value for keyword in node.keywords)):
                text = getattr(argument, "value", None)
                if isinstance(text, str) and (named := _MODULE_IN_TEXT.fullmatch(text)):
                    yield 0, named[1]
