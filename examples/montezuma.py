"""Go-Explore's cells for Montezuma's Revenge, read from the console's memory.

    playfield train montezuma-revenge --algo go-explore --minutes 20 \\
        --game.observation ram --game.behaviour examples/montezuma.py:cell

The addresses of the room, the position and the level are from Anand et al. 2019, "Unsupervised
State Representation Learning in Atari".
"""

ROOM, X, Y, LEVEL, ITEMS = 3, 42, 43, 57, 65


def cell(ram):
    """Two states are the same place if these numbers are the same."""
    return ram[LEVEL], ram[ROOM], ram[ITEMS], ram[X] // 8, ram[Y] // 16
