"""Crosses the road in Atari's Frogger, and then tries the river, by reading the screen.

playfield eval random examples/frogger.py --game frogger
"""

import functools
from collections import deque

import numpy as np

NOOP, UP = 0, 1
FROG, ROAD, WATER = (110, 156, 66), (0, 0, 0), (0, 28, 136)
# The middle row of each lane, from the bottom: the verge, the road, the bank, the river and home.
LANES = np.array([174, 164, 151, 138, 125, 112, 98, 86, 73, 60, 47, 34, 20])
BANK, HOME = 6, 12
MEMORY, HORIZON, ELBOW_ROOM = 12, 40, 6


class Frog:
    def reset(self) -> None:
        self.hopped, self.traffic = False, deque(maxlen=MEMORY + 1)

    def act(self, obs: np.ndarray, facts) -> int:
        screen = facts.screen[:, 8:152]  # the part that wraps round
        lanes = screen[LANES[:, None] + np.arange(-2, 3)]
        self.traffic.append(~(shows(lanes, ROAD) | shows(lanes, FROG)).all(axis=1))
        rows, columns = np.nonzero(shows(screen[28:180], FROG))
        # The stick must come back to the middle between hops.
        if self.hopped or not len(rows):
            self.hopped = False
            return NOOP
        lane, x = abs(LANES - 28 - rows.mean()).argmin(), round(columns.mean())
        if lane < BANK:
            self.hopped = self.can_cross(lane, x)
        else:
            wet = shows(lanes[lane + 1, 2, max(0, x - 3) : x + 4], WATER)
            self.hopped = wet.all() if lane + 1 == HOME else not wet.any()
        return UP if self.hopped else NOOP

    def can_cross(self, start: int, x: int) -> bool:
        """Whether hopping now leaves a way to the bank, if the cars keep their speeds."""
        then, now = self.traffic[0], self.traffic[-1]
        shifts = np.arange(-20, 21)
        misses = [(np.roll(then, shift, axis=1) != now).sum(axis=1) for shift in shifts]
        speeds = shifts[np.argmin(misses, axis=0)] / MEMORY

        @functools.cache
        def survives(lane: int, time: int) -> bool:
            if lane == BANK or time > HORIZON:
                return lane == BANK
            near = x - round(speeds[lane] * time) + np.arange(-ELBOW_ROOM, ELBOW_ROOM + 1)
            if lane and now[lane].take(near, mode="wrap").any():
                return False
            return survives(lane + 1, time + 2) or survives(lane, time + 2)

        return survives(start + 1, 1)


def shows(pixels: np.ndarray, colour: tuple[int, int, int]) -> np.ndarray:
    return (pixels == colour).all(axis=-1)
