"""Throws in Atari's Bowling, and curves the ball a third of the way down the lane, by reading the
console's memory. It can stand behind a scripted coach:

playfield teach bowling --coach examples/bowling.py --steps 4500
"""

FIRE, UP = 1, 2
BALL_X = 30


def act(obs, facts) -> int:
    return UP if facts.ram[BALL_X] > 60 else FIRE
