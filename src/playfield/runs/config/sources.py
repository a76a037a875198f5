"""One source of settings (a preset, a config file, the flags), and how sources are combined."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.core.settings import plain_keys
from playfield.runs.config.settings import BUDGETS

CONFIG_VERSION = 2


@dataclass(frozen=True)
class ConfigSource:
    """Values that have yet to be checked. `game` and `algo` may hold a `name`."""

    run: dict[str, Any] = field(default_factory=dict)
    game: dict[str, Any] = field(default_factory=dict)
    algo: dict[str, Any] = field(default_factory=dict)
    version: int | None = None
    """Of the config format, in a file that a run wrote."""
    name: str = ""
    origins: dict[str, str] = field(default_factory=dict)
    """In a merger, the name of the source of each value, by keys such as algo.lr."""

    @classmethod
    def of(cls, table: Mapping[str, Any]) -> "ConfigSource":
        run = plain_keys(table)
        sections = [run.pop(name, {}) for name in ("game", "algo")]
        # `game = "pong"` is the natural short form of `name = "pong"` under [game].
        game, algo = (plain_keys(s) if isinstance(s, Mapping) else {"name": s} for s in sections)
        return cls(run, game, algo)


def merge(layers: Iterable[ConfigSource]) -> ConfigSource:
    """Later layers win. A budget of any kind replaces an earlier one."""
    merged = ConfigSource()
    for layer in layers:
        if any(name in layer.run for name in BUDGETS):
            for name in BUDGETS:
                merged.run.pop(name, None)
        arguments = merged.game.get("arg"), layer.game.get("arg")
        merged.run.update(layer.run)
        merged.game.update(layer.game)
        merged.algo.update(layer.algo)
        keys = [*layer.run, *(f"game.{k}" for k in layer.game), *(f"algo.{k}" for k in layer.algo)]
        merged.origins.update(dict.fromkeys(keys, layer.name) | layer.origins)
        if isinstance(arguments[0], dict) and isinstance(arguments[1], dict):
            merged.game["arg"] = arguments[0] | arguments[1]
    return merged


def read_config(path: Path) -> ConfigSource:
    try:
        with path.open("rb") as file:
            data = file.read(limits.CONFIG_BYTES + 1)
        if len(data) > limits.CONFIG_BYTES:
            raise ValueError(f"it is over {limits.CONFIG_BYTES:,} bytes")
        layer = ConfigSource.of(tomllib.loads(data.decode("utf-8-sig")))
    except OSError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise BadInputError(
            f"{path} is not a usable config: {error}. It must be TOML, saved as UTF-8."
        ) from None
    if (version := layer.run.pop("version", None)) not in (None, 1, CONFIG_VERSION):
        raise BadInputError(
            f"{path} has config format {version!r}, and this Playfield reads up to "
            f"{CONFIG_VERSION}. Upgrade Playfield to open it."
        )
    return replace(layer, version=version, name=str(path))
