"""Go-Explore's cells for Montezuma's Revenge, read from the console's memory.

    playfield train montezuma-revenge --algo go-explore --minutes 20 \\
        --game.observation ram --game.behaviour examples/montezuma.py:cell

The addresses of the room, the position and the level are from Anand et al. 2019, "Unsupervised
State Representation Learning in Atari". The others were found by watching the memory in play.
"""

ROOM, X, Y, LEVEL, ITEMS, CONTENTS = 3, 42, 43, 57, 65, 67
KEYS = 0b00011110
ROOMS_WITH_KEYS_OR_DOORS = (1, 5, 7, 8, 14, 17)


def cell(ram):
    """Two states are the same place if these numbers are the same.

    Opening any door scores. So if doors were left out, a way that wastes a key would replace one
    that keeps it for the last two doors.
    """
    ram = ram.tolist()
    left = [ram[CONTENTS + r // 2] >> (0 if r % 2 else 4) & 15 for r in ROOMS_WITH_KEYS_OR_DOORS]
    return ram[LEVEL], ram[ROOM], ram[ITEMS] & KEYS, ram[X] // 8, ram[Y] // 8, *left
