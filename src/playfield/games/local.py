"""Making a game in this process, whichever family it is of. Workers start here too."""

import importlib
from collections.abc import Generator
from types import ModuleType

from playfield.core.game import Game
from playfield.games import batched
from playfield.games.recipe import Order, Probe, Recipe
from playfield.games.source import Marker, Source
from playfield.games.transforms.frames import FrameRules

# Each module has `make(order, marker)`, and `describe(recipe)` or, in stages, `examine(recipe)`.
_FAMILIES = {
    "builtin": "playfield.games.builtin.game",
    "atari": "playfield.games.atari.game",
    "retro": "playfield.games.retro.game",
    "remote": "playfield.games.remote",
    "gymnasium": "playfield.games.gym.family",
    "envpool": "playfield.games.gym.family",
    "pettingzoo": "playfield.games.gym.family",
    "user": "playfield.games.gym.family",
}

EMULATORS = ("atari", "retro")


def _family(recipe: Recipe) -> ModuleType:
    if recipe.game.family == "user" and batched.class_of(recipe.game):
        return batched
    return importlib.import_module(_FAMILIES[recipe.game.family])


class Examination:
    """A look at one copy of a game, in stages, so that a hang or a crash is put down to the right
    one: what the game says of itself, then its first reset, then its first steps."""

    def describe(self, recipe: Recipe) -> Probe:
        self._stages = _stages(recipe)
        self._probe = next(self._stages)
        return self._probe

    def go_on(self) -> Probe:
        """The probe, with what the next stage has shown."""
        self._probe = next(self._stages, self._probe)
        return self._probe

    def close(self) -> None:
        if hasattr(self, "_stages"):
            self._stages.close()


def _stages(recipe: Recipe) -> Generator[Probe, None, None]:
    family = _family(recipe)
    yield from family.examine(recipe) if hasattr(family, "examine") else [family.describe(recipe)]


def make(order: Order, marker: Marker) -> Game:
    game: Source = _family(order.recipe).make(order, marker)
    # An emulator's source does the frame rules itself, in the loop that runs it.
    if order.recipe.game.family not in EMULATORS and FrameRules.needed(order.recipe.rules):
        return FrameRules(game, order.recipe.rules)
    return game
