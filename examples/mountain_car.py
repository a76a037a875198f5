"""Pushes the way that the car is already going. It can stand behind a scripted coach:

playfield teach MountainCar-v0 --coach examples/mountain_car.py --steps 3000
"""

LEFT, RIGHT = 0, 2


def act(obs: list[float]) -> int:
    return RIGHT if obs[1] > 0 else LEFT
