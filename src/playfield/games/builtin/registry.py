"""Each built-in game's name, and the module whose KERNEL plays it, or module:NAME."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playfield.games.builtin.kernel import Kernel

BUILT_IN = {
    "battle-royale": "playfield.games.builtin.royale",
    "billiards": "playfield.games.builtin.billiards",
    "cartpole": "playfield.games.builtin.cartpole",
    "cleaner": "playfield.games.builtin.cleaner",
    "connect-four": "playfield.games.builtin.boards:CONNECT_FOUR",
    "hungry-geese": "playfield.games.builtin.geese",
    "ice-lake": "playfield.games.builtin.ice_lake",
    "maze": "playfield.games.builtin.maze",
    "racing": "playfield.games.builtin.racing",
    "runner": "playfield.games.builtin.runner",
    "tictactoe": "playfield.games.builtin.boards:TICTACTOE",
}


def kernel_of(name: str) -> "Kernel":
    home = BUILT_IN[name]
    kernel: Kernel = pkgutil.resolve_name(home if ":" in home else f"{home}:KERNEL")
    return kernel
