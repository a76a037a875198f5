"""From what the user typed to the family that plays it."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import gymnasium

from playfield.core import usercode
from playfield.core.errors import BadInputError
from playfield.games import openspiel
from playfield.games.atari import roms
from playfield.games.builtin.registry import BUILT_IN, kernel_of
from playfield.games.config import GameName
from playfield.games.gym.packages import (
    PackageGame,
    package_of,
    register,
    register_all,
    unknown_game,
)
from playfield.games.gym.registrations import Registrations, registered_factory
from playfield.games.retro import catalogue as consoles
from playfield.games.zoo import catalogue

GameLike = str | Path | Callable[..., Any]

_FROM_PYTHON = "python:"
REMOTE = "remote:"
_NO_CODE = (_FROM_PYTHON, REMOTE, "envpool:", openspiel.PREFIX, catalogue.PREFIX, consoles.PREFIX)
_SEVERAL_ATARI_GAMES = "atari"
# The start of an entry point, and the group of its games. Any other is the user's own code.
_GROUPS = {
    "gymnasium.envs.mujoco": "mujoco",
    "gymnasium.envs.box2d": "box2d",
    "gymnasium.": "",
    "minigrid": "minigrid",
}


_REGISTERED: dict[str, Callable[..., Any]] = {}


def register_game(name: str, game: Callable[..., Any]) -> None:
    """Give a class or function that makes a game a name, for the rest of this process."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]*", name):
        raise BadInputError(f"{name!r} cannot name a game. Use letters, digits, - and _.")
    if _match(name, [*BUILT_IN, *roms.names(), _SEVERAL_ATARI_GAMES, *gymnasium.registry]):
        raise BadInputError(f"There is a game called {name} already. Choose another name.")
    if not callable(game):
        raise BadInputError(f"Register a class or function that makes the game, not {game!r}.")
    _REGISTERED[name] = game


def _squash(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")


def _match(name: str, options: Sequence[str]) -> str | None:
    return {_squash(option): option for option in options}.get(_squash(name))


def names_code(name: str) -> bool:
    """Whether playing the game of this name would import the user's code."""
    plain = name.startswith(_NO_CODE) or name.lower().endswith(roms.SUFFIXES)
    return ":" in name and not plain


def is_own_game(name: str) -> bool:
    return name.startswith(_FROM_PYTHON) or name in _REGISTERED or names_code(name)


def look_up(game: GameLike) -> GameName:
    if callable(game):
        title = getattr(game, "__name__", "game").strip("<>")
        return _from_python(_FROM_PYTHON + title, game)
    if not isinstance(game, str | Path):
        raise BadInputError(
            f"A game is a name, or a class or function that makes one, not {game!r}. "
            "Playfield makes its own copies: pass `lambda: MyGame(...)`."
        )
    name = str(game)
    if name in _REGISTERED:
        own = _FROM_PYTHON + name  # which no preset is called
        return _from_python(name, _REGISTERED[name], own)
    if built_in := _match(name, list(BUILT_IN)):
        return GameName(name=built_in, family="builtin")
    if rom := _match(name, [*roms.names(), _SEVERAL_ATARI_GAMES]):
        return _atari(rom)
    if name.lower().endswith(roms.SUFFIXES):
        return _atari(roms.check_file(usercode.path_from_text(name)))
    if name.startswith(_FROM_PYTHON):
        raise BadInputError(
            f"The game {name.removeprefix(_FROM_PYTHON)} was handed over in Python, so it must be "
            "named again: --game FILE.py:Name, or game=... in Python."
        )
    if name.startswith("envpool:"):
        procgen = name.split("-v")[0].endswith(("Easy", "Hard", "Extreme", "Memory"))
        return GameName(name=name, family="envpool", group="procgen" if procgen else "")
    if name.startswith(openspiel.PREFIX):
        return GameName(name=openspiel.look_up(name), family="openspiel")
    if name.startswith(catalogue.PREFIX):
        return GameName(name=catalogue.look_up(name), family="pettingzoo", group="pettingzoo")
    if name.startswith(consoles.PREFIX):
        title = consoles.look_up(name.removeprefix(consoles.PREFIX))
        own = consoles.SONIC if consoles.is_sonic(title) else title
        return GameName(name=consoles.PREFIX + title, family="retro", group="console", preset=own)
    if name.startswith(REMOTE):
        return GameName(name=name, family="remote", group="remote")
    if names_code(name) or name.lower().endswith(".py"):
        source, _, target = name.rpartition(":")
        is_id = ("-" in target or "/" in target) and source and not source.lower().endswith(".py")
        return GameName(name=name if is_id else usercode.pin(name, "--game"), family="user")
    return _gymnasium(name)


def look_up_levels(game: GameName, levels: Sequence[str]) -> tuple[str, ...]:
    if game.family == "retro":
        return consoles.look_up_levels(game.name.removeprefix(consoles.PREFIX), levels)
    if not levels:
        if game.name == _SEVERAL_ATARI_GAMES:
            raise BadInputError("Say which Atari games to play, as in: --levels pong breakout")
        return ()
    if game.family == "builtin" and (own := kernel_of(game.name).levels):
        each = (name for level in levels for name in own.splits.get(level.lower(), [level]))
        return tuple(dict.fromkeys(own.load(name)[0] for name in each))
    if game.family != "atari":
        raise BadInputError(f"{game.name} has no levels. Leave out --levels.")
    found = [look_up(level) for level in levels]
    for level in found:
        if level.family != "atari" or level.name == _SEVERAL_ATARI_GAMES:
            raise BadInputError(f"The levels of an Atari run are Atari games, not {level.name}.")
    return tuple(dict.fromkeys(level.name for level in found))


def all_names() -> list[str]:
    """Built-in games, Atari games, then those of the other families that are installed."""
    register_all()
    names = _known_names()
    with suppress(BadInputError):
        names += catalogue.names()
    with suppress(BadInputError):
        names += openspiel.names()
    with suppress(BadInputError):
        owned = (name for name, known_as in consoles.games().items() if consoles.has_rom(known_as))
        names += [consoles.PREFIX + name for name in owned]
    return names


def refuse_stored_socket(name: str, file: object) -> None:
    if name.startswith(REMOTE):
        raise BadInputError(
            f"{file} names a server, and Playfield connects only to those that you name. "
            f"Name the game again, as in: --game {name}"
        )


def _known_names() -> list[str]:
    ids = [
        name
        for name, spec in gymnasium.registry.items()
        if not str(spec.entry_point).startswith(("ale_py", "shimmy", "<function _raise"))
        and spec.namespace not in ("phys2d", "tabular")  # these need JAX
    ]
    return [*BUILT_IN, *_REGISTERED, *roms.names(), *sorted(ids)]


def _from_python(name: str, factory: Callable[..., Any], preset: str = "") -> GameName:
    return GameName(
        name=name, family="user", preset=preset, factory=factory, registrations=Registrations()
    )


def _atari(name: str, **rules: Any) -> GameName:
    return GameName(name=name, family="atari", group="atari", rules=rules)


def _gymnasium(name: str) -> GameName:
    if name.startswith("dm.") and name.count(".") == 2:
        name = "dm_control/{1}-{2}-v0".format(*name.split("."))
    package, spec = package_of(name), gymnasium.registry.get(name)
    if (
        package
        and not package.extra
        and (not spec or str(spec.entry_point).startswith(package.top))
    ):
        if not spec:
            package.check_installed(name)
        return GameName(name=name, family="user", factory=PackageGame(name, spec))
    register(name)
    if (spec := gymnasium.registry.get(name)) is None:
        raise unknown_game(name, _known_names())
    entry = str(spec.entry_point)
    if entry.startswith("ale_py"):
        return _atari(spec.kwargs["game"], sticky=spec.kwargs["repeat_action_probability"])
    if spec.namespace == "dm_control":
        return GameName(name=name, family="gymnasium", group="dm_control")
    for start, group in _GROUPS.items():
        if entry.startswith(start):
            return GameName(name=name, family="gymnasium", group=group)
    return _from_python(
        name, registered_factory(spec)
    )  # a worker has to be handed the registration
