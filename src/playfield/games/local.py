"""Making a game in this process, whichever family it is of. Workers start here too."""

import importlib
from types import ModuleType

from playfield.core.game import Game
from playfield.games import batched
from playfield.games.recipe import Order, Probe, Recipe
from playfield.games.source import Marker, Source
from playfield.games.transforms.frames import FrameRules

# Each module has `describe(recipe)` and `make(order, marker)`, and may have `try_out`.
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


def describe(recipe: Recipe) -> Probe:
    """What the game says of itself before it is played."""
    probe: Probe = _family(recipe).describe(recipe)
    return probe


def try_out(recipe: Recipe, probe: Probe) -> Probe:
    """`probe`, with what only play can show."""
    family = _family(recipe)
    return family.try_out(recipe, probe) if hasattr(family, "try_out") else probe


def make(order: Order, marker: Marker) -> Game:
    game: Source = _family(order.recipe).make(order, marker)
    # An emulator's source does the frame rules itself, in the loop that runs it.
    if order.recipe.game.family not in EMULATORS and FrameRules.needed(order.recipe.rules):
        return FrameRules(game, order.recipe.rules)
    return game
