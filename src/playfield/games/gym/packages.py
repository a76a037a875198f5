"""The packages that register well-known Gymnasium ids, so that an id alone can name a game.

Only this table says what is imported, so such a name in a stored file needs no --trust-code.
"""

import importlib
import importlib.util
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import gymnasium

from playfield.core.errors import BadInputError, did_you_mean, missing_extra
from playfield.games.gym.quirks import import_minatar
from playfield.games.gym.registrations import registered_factory


@dataclass(frozen=True)
class Package:
    ids: str
    """A pattern for the start of each of its ids."""
    module: str
    """Importing it registers them."""
    example: str
    requirement: str = ""
    extra: str = ""
    """In place of a requirement, for a package that Playfield is tested with."""

    @property
    def top(self) -> str:
        return self.module.partition(".")[0]

    def check_installed(self, name: str) -> None:
        if importlib.util.find_spec(self.top) is None:
            raise self._missing(name)

    def _missing(self, name: str, why: str = "") -> BadInputError:
        if self.extra:
            return missing_extra(name, self.extra)
        return BadInputError(
            f"{name} needs a package that {why or 'is not installed'}. "
            f'Run: pip install "{self.requirement}"'
        )

    def register(self, name: str) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):  # dm_control misses a display
                if self.top == "minatar":
                    import_minatar()
                else:
                    importlib.import_module(self.module)
        except ImportError as error:
            raise self._missing(name, f"could not be imported ({error})") from error


_MO_GYMNASIUM = (
    "(mo|breakable-bottles|deep-sea-treasure|fishwood|four-room|fruit-tree|minecart"
    "|resource-gathering|water-reservoir)-"
)
_HIGHWAY = (
    "(exit|highway|intersection|lane-keeping|merge|parking|racetrack|random-road|roundabout"
    "|two-way|u-turn)-"
)
_ROBOTICS = "AdroitHand|(Ant|Point)Maze_|Fetch(Pick|Push|Reach|Slide)|Franka|Hand(Manipulate|Reach)"
PACKAGES = (
    Package("MiniGrid-|BabyAI-", "minigrid", "MiniGrid-DoorKey-8x8-v0", extra="minigrid"),
    Package("dm_control/", "shimmy", "dm_control/cartpole-swingup-v0", extra="dm-control"),
    Package(_MO_GYMNASIUM, "mo_gymnasium", "deep-sea-treasure-v0", extra="mo-gymnasium"),
    Package("FlappyBird-", "flappy_bird_gymnasium", "FlappyBird-v0", "flappy-bird-gymnasium"),
    Package(_HIGHWAY, "highway_env", "highway-fast-v0", "highway-env"),
    Package("MinAtar/", "minatar.gym", "MinAtar/Breakout-v1", "minatar"),
    Package("Vizdoom", "vizdoom.gymnasium_wrapper", "VizdoomBasic-v1", "vizdoom"),
    Package(_ROBOTICS, "gymnasium_robotics", "FetchReach-v4", "gymnasium-robotics"),
    Package("Panda(Flip|Pick|Push|Reach|Slide|Stack)", "panda_gym", "PandaReach-v3", "panda-gym"),
    Package("MiniWorld-", "miniworld", "MiniWorld-FourRooms-v0", "miniworld"),
    Package(
        "tetris_gymnasium/", "tetris_gymnasium.envs", "tetris_gymnasium/Tetris", "tetris-gymnasium"
    ),
    Package("gym_pusht/", "gym_pusht", "gym_pusht/PushT-v0", "gym-pusht"),
    Package(
        "SuperMarioBros", "gym_super_mario_bros", "SuperMarioBros-v0", "gym-super-mario-bros>=9"
    ),
)


def package_of(name: str) -> Package | None:
    return next((p for p in PACKAGES if re.match(p.ids, name, re.IGNORECASE)), None)


def register(name: str) -> None:
    """Import the package that an id looks to be of, unless the id is known already."""
    if name not in gymnasium.registry and (package := package_of(name)):
        package.register(name)


def register_all() -> None:
    for package in PACKAGES:
        with suppress(Exception):  # playing one of its games will say what is wrong
            package.register(package.example)


def unknown_game(name: str, others: list[str]) -> BadInputError:
    known = [*others, *(package.example for package in PACKAGES)]
    close = did_you_mean(name, known) or did_you_mean(name, gymnasium.registry)
    example = name if re.search(r"-v\d+$", name) else "Game-v0"
    return BadInputError(
        f"There is no game '{name}'.{close} `playfield list games` has them all. For an id that "
        f"another package registers, put its module first, as in my_package:{example}."
    )


@dataclass(frozen=True)
class PackageGame:
    """Makes one of a package's games. Only the processes that play it import the package."""

    name: str
    spec: Any = None
    """Its registration, if the user's program has made one already."""

    @property
    def follows_its_seed(self) -> bool:
        return self.name.startswith("MinAtar/")

    def __call__(self, render_mode: str | None = None, **arguments: Any) -> Any:
        register(self.name)
        if (spec := self.spec or gymnasium.registry.get(self.name)) is None:
            raise unknown_game(self.name, list(gymnasium.registry))
        with warnings.catch_warnings(action="ignore"):  # that a newer version exists, each time
            return registered_factory(spec)(render_mode, **arguments)
