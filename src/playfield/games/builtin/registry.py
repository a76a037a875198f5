"""Each built-in game's name, and the module and name of the Kernel that plays it."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playfield.games.builtin.kernel import Kernel

BUILT_IN = {
    "battle-royale": "playfield.games.builtin.royale:KERNEL",
    "billiards": "playfield.games.builtin.billiards:KERNEL",
    "cartpole": "playfield.games.builtin.cartpole:KERNEL",
    "cleaner": "playfield.games.builtin.cleaner:KERNEL",
    "connect-four": "playfield.games.builtin.boards:CONNECT_FOUR",
    "hungry-geese": "playfield.games.builtin.geese:KERNEL",
    "ice-lake": "playfield.games.builtin.ice_lake:KERNEL",
    "racing": "playfield.games.builtin.racing:KERNEL",
    "tictactoe": "playfield.games.builtin.boards:TICTACTOE",
}


def kernel_of(name: str) -> "Kernel":
    kernel: Kernel = pkgutil.resolve_name(BUILT_IN[name])
    return kernel
