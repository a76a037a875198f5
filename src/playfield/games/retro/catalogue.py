"""Which console games there are, and their states and scenarios."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import platformdirs

from playfield.core.errors import BadInputError, did_you_mean, missing_extra

PREFIX = "retro:"
SONIC = "sonic"
"""The contest's three games together."""
MOVIE = ".bk2"
# From Nichol et al. 2018, "Gotta Learn Fast". Every other state is for training.
_HELD_OUT = {
    "SonicTheHedgehog-Genesis": "GreenHillZone.Act2 ScrapBrainZone.Act1 SpringYardZone.Act1 "
    "StarLightZone.Act3",
    "SonicTheHedgehog2-Genesis": "CasinoNightZone.Act2 HillTopZone.Act2 MetropolisZone.Act3",
    "SonicAndKnuckles3-Genesis": "AngelIslandZone.Act2 FlyingBatteryZone.Act2 HydrocityZone.Act1 "
    "LavaReefZone.Act1",
}


def rom_folder() -> Path:
    return Path(
        os.environ.get("PLAYFIELD_ROMS") or platformdirs.user_data_path("playfield") / "roms"
    ).absolute()


def library() -> Any:
    """stable_retro, looking in the user's folder first."""
    try:
        import stable_retro
    except ImportError as error:
        raise missing_extra("A console game", "retro") from error
    if rom_folder().is_dir() and str(rom_folder()) not in everywhere(stable_retro).paths:
        stable_retro.data.Integrations.add_custom_path(str(rom_folder()))
    return stable_retro


def everywhere(retro: Any = None) -> Any:
    return (retro or library()).data.Integrations.CUSTOM


def games() -> dict[str, str]:
    """stable-retro's id for each name, which is the id without its version."""
    return _games(rom_folder(), rom_folder().is_dir() and rom_folder().stat().st_mtime_ns)


@functools.lru_cache(maxsize=1)
def _games(*until_these_change: object) -> dict[str, str]:
    return {name.removesuffix("-v0"): name for name in library().data.list_games(everywhere())}


def states(game: str) -> list[str]:
    return list(library().data.list_states(games()[game], everywhere()))


def has_rom(identifier: str) -> bool:
    retro = library()
    files = ("rom" + extension for extension in retro.data.EMU_EXTENSIONS)
    return any(retro.data.get_file_path(identifier, file, everywhere(retro)) for file in files)


def look_up(name: str) -> str:
    known = {game.lower(): game for game in (*games(), SONIC)}
    if (game := known.get(name.lower().removesuffix("-v0"))) is None:
        raise BadInputError(
            f"There is no console game '{name}'.{did_you_mean(name, known.values())} "
            "`retro-contest-remote list games` has them all."
        )
    return game


def is_sonic(game: str) -> bool:
    return game in (SONIC, *_HELD_OUT)


def check_rom(game: str) -> None:
    if not has_rom(games()[game]):
        raise BadInputError(
            f"{game} needs its ROM, which Playfield does not ship. If you own it, put it in a "
            "folder and run: playfield import-roms FOLDER"
        )


def look_up_levels(game: str, levels: Sequence[str]) -> tuple[str, ...]:
    """STATE, GAME/STATE for one of another game, a split, or a movie to start as it did."""
    if game == SONIC and not levels:
        levels = ["train"]
    found = []
    for level in levels:
        other, _, state = level.removeprefix(PREFIX).rpartition("/")
        if level.lower().endswith(MOVIE):
            found.append(level)
            continue
        owner = look_up(other) if other else game
        for each in _HELD_OUT if owner == SONIC else [owner]:
            found += [s if each == game else f"{each}/{s}" for s in _states_named(each, state)]
    return tuple(dict.fromkeys(found))


def _states_named(game: str, name: str) -> list[str]:
    known = states(game)
    options = {state.lower(): [state] for state in known} | {"all": known}
    if game in _HELD_OUT:
        test = _HELD_OUT[game].split()
        options |= {"test": test, "train": [state for state in known if state not in test]}
    if (key := name.lower().removesuffix(".state")) not in options:
        raise BadInputError(
            f"{game} has no level '{name}'.{did_you_mean(name, known)} Name `all`, or one from: "
            f"retro-contest-remote list states {game}"
        )
    return options[key]


def split_level(game: str, level: str) -> tuple[str, str]:
    other, _, state = ("", "", level) if level.lower().endswith(MOVIE) else level.rpartition("/")
    return other or game, state


def choose_scenario(game: str, asked: str) -> str:
    """stable-retro would take one that does not exist, and then never pay or end."""
    known = library().data.list_scenarios(games()[game], everywhere())
    if asked and asked not in known:
        raise BadInputError(f"{game} has no scenario '{asked}'. It has {', '.join(known)}.")
    return asked or ("contest" if "contest" in known else "scenario")
