"""Presets are the TOML files in this folder, each named for a game, a group of games or a set-up.

A preset is a config file with three additions: `about`; `learner`, the default for --algo; and
tables such as `[when."ppo pictures"]`, which hold only if the run has every tag in the name. The
tags are the learner's name and kinds (`values`, `replay`, `evolution`, `novelty`), `pictures` or
`numbers`, `continuous`, `memory`, `pad`, `alone` (one copy, or two servers) and `self-play`.
"""

import tomllib
from collections.abc import Collection, Iterable, Iterator
from importlib import resources
from typing import Any

from playfield.core.errors import BadInputError, did_you_mean
from playfield.runs.layers import Layer

_DEFAULTS = "defaults"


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


def algo_of(names: Iterable[str]) -> str | None:
    """The first learner that any of these presets names."""
    named = (_read(name).get("learner") for name in names if name in _files())
    return next(filter(None, named), None)


def preset_layers(names: Iterable[str], tags: Collection[str]) -> Iterator[Layer]:
    """The defaults, then whichever of `names` have a preset, weakest first."""
    for name in (_DEFAULTS, *names):
        if name in _files():
            table = _read(name)
            del table["about"]
            table.pop("learner", None)
            cases = table.pop("when", {})
            yield Layer.of(table)
            for needed, case in cases.items():
                if all(tag in tags for tag in needed.split()):
                    yield Layer.of(case)
