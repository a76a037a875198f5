"""Steps up to a good line in Atari's Bowling and throws, by reading the console's memory. It can
stand behind a scripted coach:

playfield teach bowling --coach examples/bowling.py --steps 4500
"""

FIRE, UP = 1, 2
BALL_X, BOWLER_Y = 30, 40


def act(obs, facts) -> int:
    ram = facts.ram
    return UP if ram[BALL_X] <= 20 and ram[BOWLER_Y] < 12 else FIRE
