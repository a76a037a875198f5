"""Making a game in this process, whichever family it is of. Workers start here too."""

import importlib
from collections.abc import Generator
from types import ModuleType

from playfield.core.game import Game
from playfield.games import batched
from playfield.games.config import BuildArgs, GameConfig, GameInfo
from playfield.games.source import Heartbeat, Source
from playfield.games.transforms.frame_skip import FrameSkipSticky

# Each module has `make(order, heartbeat)`, and `describe(game_config)` or, in stages,
# `examine(game_config)`.
_FAMILIES = {
    "builtin": "playfield.games.builtin.game",
    "atari": "playfield.games.atari.game",
    "retro": "playfield.games.retro.game",
    "remote": "playfield.games.remote",
    "openspiel": "playfield.games.openspiel",
    "gymnasium": "playfield.games.gym.family",
    "envpool": "playfield.games.gym.family",
    "pettingzoo": "playfield.games.gym.family",
    "user": "playfield.games.gym.family",
}

EMULATORS = ("atari", "retro")


def _family(game_config: GameConfig) -> ModuleType:
    if game_config.game.family == "user" and batched.class_of(game_config.game):
        return batched
    return importlib.import_module(_FAMILIES[game_config.game.family])


class Examination:
    """A look at one copy of a game, in stages, so that a hang or a crash is put down to the right
    one: what the game says of itself, then its first reset, then its first steps, and then
    some more play, to time it."""

    def describe(self, game_config: GameConfig) -> GameInfo:
        self._stages = _stages(game_config)
        self._game_info = next(self._stages)
        return self._game_info

    def go_on(self) -> GameInfo:
        """The probe, with what the next stage has shown."""
        self._game_info = next(self._stages, self._game_info)
        return self._game_info

    def close(self) -> None:
        if hasattr(self, "_stages"):
            self._stages.close()


def _stages(game_config: GameConfig) -> Generator[GameInfo, None, None]:
    family = _family(game_config)
    yield from (
        family.examine(game_config)
        if hasattr(family, "examine")
        else [family.describe(game_config)]
    )


def make(order: BuildArgs, heartbeat: Heartbeat) -> Game:
    game: Source = _family(order.game_config).make(order, heartbeat)
    # An emulator's source does the frame rules itself, in the loop that runs it.
    if order.game_config.game.family not in EMULATORS and FrameSkipSticky.needed(
        order.game_config.rules
    ):
        return FrameSkipSticky(game, order.game_config.rules)
    return game
