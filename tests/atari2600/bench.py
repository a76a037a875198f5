"""The core with a ROM of our own in it."""

from playfield.atari2600 import Variant
from playfield.atari2600.games import Game
from playfield.atari2600.workspace import Workspace


def console(rom, **keys):
    game = Game(name="probe", md5="0" * 32, over="0", score="0", **keys)
    workspace = Workspace(Variant(game, rom, 0, 0))
    workspace.reset_console(timer=0)
    return workspace
