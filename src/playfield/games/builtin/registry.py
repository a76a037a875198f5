"""Each built-in game's name, and the module whose `KERNEL` plays it."""

BUILT_IN = {
    "billiards": "playfield.games.builtin.billiards",
    "cartpole": "playfield.games.builtin.cartpole",
    "cleaner": "playfield.games.builtin.cleaner",
    "ice-lake": "playfield.games.builtin.ice_lake",
}
