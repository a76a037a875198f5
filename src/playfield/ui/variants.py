"""Which runs share a report's charts, and what each curve is called."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from playfield.core.usercode import path_as_text
from playfield.games.names import names_code
from playfield.runs.store.history import History
from playfield.ui.charts import Groups

_ARGUMENT = "game.arg."
_KEYS_IN_A_NAME = 2


def by_game(runs: Sequence[History], overlay: bool) -> dict[str, Groups]:
    """The games of one file or module are taken for variants of one. With `overlay`, all are."""
    families = defaultdict(list)
    for run in runs:
        families["" if overlay else _split(run.game)[0] or run.game].append(run)
    return {with_short_paths(_title(family)): _groups(family) for family in families.values()}


def with_short_paths(text: str) -> str:
    """From the working folder, or else from `~`. Reports are shared, and full paths name people."""
    here, home = Path.cwd(), Path("~").expanduser()
    for folder, short in ((here, ""), (home, f"~{os.sep}")):
        if folder.name and folder not in home.parents:  # or the home folder's name would stay
            start = re.escape(path_as_text(folder) + os.sep)
            text = short.join(re.split(rf"(?<![\w.~-]){start}", text))
    return text


def differing(settings: Sequence[Mapping[str, object]]) -> list[str]:
    """A key that only some learners have does not differ for that."""
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if len({repr(each[key]) for each in settings if key in each}) > 1]


def as_typed(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(as_typed, value)) or "none"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _split(game: str) -> tuple[str, str]:
    """The file or module, if the game's name has one, and the rest."""
    source, _, name = game.rpartition(":")
    return (source, name) if names_code(game) else ("", game)


def _title(runs: Sequence[History]) -> str:
    games = dict.fromkeys(run.game for run in runs)
    source, *others = {_split(game)[0] for game in games}
    return source if source and len(games) > 1 and not others else ", ".join(games)


def _groups(runs: Sequence[History]) -> Groups:
    """Runs that differ only by seed, named by what sets them apart."""
    unset = {key: "default" for run in runs for key in run.settings if key.startswith(_ARGUMENT)}
    alike = defaultdict(list)
    for run in runs:
        settings = unset | run.settings
        alike[run.game, repr(sorted(settings.items()))].append(replace(run, settings=settings))
    games, groups = {run.game for run in runs}, dict[str, list[History]]()
    are_distinct = len({_split(game)[1] for game in games}) == len(games)
    for seeds in alike.values():
        first = seeds[0]
        rivals = [
            run.settings
            for run, *_ in alike.values()
            if (run.game, run.algo) == (first.game, first.algo)
        ]
        words = [_split(first.game)[1] if are_distinct else first.game] * (len(games) > 1)
        words += [first.algo] + [
            f"{key.rpartition('.')[2]}={as_typed(first.settings.get(key, 'default'))}"
            for key in _telling_keys(rivals)
        ]
        name = with_short_paths(" ".join(words))
        groups[with_short_paths(f"{name} ({first.path})") if name in groups else name] = seeds
    return groups


def _telling_keys(settings: Sequence[Mapping[str, object]]) -> list[str]:
    """Enough keys to tell these apart. The game's come first, since defaults follow from them."""

    def kinds(keys: Sequence[str]) -> int:
        return len({repr([each.get(key) for key in keys]) for each in settings})

    def rank(key: str) -> list[bool]:
        return [not key.startswith(start) for start in (_ARGUMENT, "game.", "algo.")]

    keys, needed = sorted(differing(settings), key=rank), list[str]()
    for key in keys:
        if kinds([*needed, key]) > kinds(needed):
            needed.append(key)
    return list(dict.fromkeys(needed + keys))[: max(len(needed), _KEYS_IN_A_NAME)]
