"""Presets are the TOML files in this folder, each named for a game, a group of games or a set-up.

A preset is a config file with these additions: `about`; `learner`, the default for --algo;
`better_learner`, the same unless the run asks for what only PPO can do; `base`, a preset that takes
the place of all those that a run would get before it; and tables such as `[when."ppo pictures"]`,
which hold only if the run has every tag in the name. A tag is a learner's name or kind, or one of
`TAGS`.
"""

import tomllib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from importlib import resources
from typing import Any

from playfield.algos.registry import ALGOS
from playfield.core.errors import BadInputError, did_you_mean
from playfield.runs.config.sources import ConfigSource

TAGS = (
    *("pictures", "numbers", "continuous", "memory", "pad", "sticky", "alone", "self-play"),
    *("goals", "demos", "demo-starts", "teacher", "long", "very-long", "gpu", "small"),
    *("quick", "medium", "slow", "list", "table", "grid", "image", "countable"),
)
"""`alone` is one copy, or two servers. `long` is a budget of 4 million steps or 4 minutes, and
`very-long` one of 50 million or 50. On a GPU half of those minutes will do.
`small` is the network of that name.
Only a run with `--defaults` has the tags of the last row."""
_DEFAULTS = "defaults"
_OWN_KEYS = ("about", "learner", "better_learner", "base", "when")


def _files() -> dict[str, Any]:
    files = resources.files(__package__).iterdir()
    return {file.name.removesuffix(".toml"): file for file in files if file.name.endswith(".toml")}


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(_files()[name].read_text("utf-8"))


def summaries() -> dict[str, str]:
    return {name: _read(name)["about"] for name in sorted(_files(), key=str.lower)}


def look_up_preset(name: object) -> str:
    found = {known.lower(): known for known in _files()}.get(str(name).lower())
    if found is None:
        raise BadInputError(
            f"There is no preset '{name}'.{did_you_mean(str(name), _files())} "
            "`playfield list presets` has them all."
        )
    return found


def any_exists(names: Iterable[str]) -> bool:
    return not _files().keys().isdisjoint(names)


def algo_of(names: Iterable[str], key: str = "learner") -> str | None:
    """The first learner that any of these presets names."""
    named = (_read(name).get(key) for name in names if name in _files())
    return next(filter(None, named), None)


def tables_of(name: str) -> Iterator[tuple[set[str], ConfigSource]]:
    """Each table of a preset, with the tags that it needs."""
    table = {key: value for key, value in _read(name).items() if key not in _OWN_KEYS}
    yield set(), replace(ConfigSource.of(table), name=f"preset {name}")
    known = {*TAGS, *ALGOS, *(kind for algo in ALGOS.values() for kind in algo.kinds)}
    for needed, case in _read(name).get("when", {}).items():
        for tag in set(needed.split()) - known:
            raise BadInputError(
                f"The preset {name} has the unknown tag '{tag}'.{did_you_mean(tag, known)}"
            )
        yield set(needed.split()), replace(ConfigSource.of(case), name=f"preset {name}, {needed}")


def preset_sources(names: Iterable[str], tags: Collection[str]) -> Iterator[ConfigSource]:
    """The defaults, then whichever of `names` have a preset, weakest first."""
    chain = [_DEFAULTS]
    for name in filter(_files().__contains__, names):
        chain = [base, name] if (base := _read(name).get("base")) else [*chain, name]
    for name in chain:
        yield from (layer for needed, layer in tables_of(name) if needed.issubset(tags))
