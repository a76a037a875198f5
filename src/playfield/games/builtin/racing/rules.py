"""An action is 3 * steer + pedal: straight, right or left, and coast, gas or brake."""

from typing import NamedTuple

import numpy as np

from playfield.core.jit import jit
from playfield.games.builtin.racing.geometry import SEGMENTS, meeting, survey

TOP_SPEED, SIGHT, RAYS = 5 / 3, 10.0, 18
ACCELERATION = (0.02, 0.005)
TURN = (np.radians(2), np.radians(4))
_STEERING, _PEDALS = (0, 1, -1), (0, 1, -3)


class Racing(NamedTuple):
    centre: np.ndarray  # [N, 130, 2]
    fence: np.ndarray  # [N, 260, 2]
    points: np.ndarray  # [N], how many of the centre points the track uses
    cars: np.ndarray  # [N, 2, 4]: x, y, heading (clockwise from +y) and speed
    progress: np.ndarray  # [N, 2]
    finished: np.ndarray  # [N, 2]
    standing: np.ndarray  # [N, 2]
    clock: np.ndarray  # [N]
    to_act: np.ndarray  # [N, 2], still driving
    rng: np.ndarray


def allocate(copies: int) -> Racing:
    return Racing(
        centre=np.zeros((copies, SEGMENTS + 2, 2)),
        fence=np.zeros((copies, 2 * SEGMENTS + 4, 2)),
        points=np.zeros(copies, np.int64),
        cars=np.zeros((copies, 2, 4)),
        progress=np.zeros((copies, 2)),
        finished=np.zeros((copies, 2), bool),
        standing=np.zeros((copies, 2)),
        clock=np.zeros(copies, np.int64),
        to_act=np.zeros((copies, 2), bool),
        rng=np.zeros(copies, np.uint64),
    )


def build(state: Racing, copy: int, track: np.ndarray) -> None:
    centre, fence = survey(track)
    state.points[copy] = len(centre)
    state.centre[copy, : len(centre)], state.fence[copy, : len(fence)] = centre, fence


def reset(state: Racing, which: np.ndarray) -> None:
    state.cars[which], state.to_act[which] = (0, 0.1, 0, 0), True
    for counter in (state.progress, state.finished, state.standing, state.clock):
        counter[which] = 0


@jit
def _drive(car: np.ndarray, seat: int, action: int, fence: np.ndarray) -> int:
    """Returns 1 for crossing the finish, -1 for crossing a wall, and otherwise 0."""
    pedal = _PEDALS[action % 3]
    car[2] += TURN[seat] * _STEERING[action // 3]
    car[3] = min(max(car[3] + ACCELERATION[seat] * pedal, 0.0), TOP_SPEED)
    dx, dy = car[3] * np.sin(car[2]), car[3] * np.cos(car[2])
    share, outcome = 1.0, 0
    for point in range(len(fence)):
        met = meeting(fence, point - 1, point, car[0], car[1], dx, dy)
        if 0 <= met <= share:
            share, outcome = met, -1 if point else 1
    car[0], car[1] = car[0] + share * dx, car[1] + share * dy
    car[3] *= 1 if pedal else 0.95
    return outcome


@jit
def _nearest(centre: np.ndarray, x: float, y: float) -> int:
    nearest, least = 0, np.inf
    for point in range(len(centre)):
        square = (centre[point, 0] - x) ** 2 + (centre[point, 1] - y) ** 2
        if square < least:
            nearest, least = point, square
    return nearest


@jit
def step(
    state: Racing,
    action: np.ndarray,
    active: np.ndarray,
    reward: np.ndarray,
    terminated: np.ndarray,
) -> None:
    """The earlier finisher stands higher, and failing that, the car that got further."""
    for i in np.flatnonzero(active):
        points = state.points[i]
        state.clock[i] += 1
        for seat in range(2):
            reward[i, seat] = 0 if state.finished[i, seat] else -0.01
            if state.to_act[i, seat]:
                car = state.cars[i, seat]
                outcome = _drive(car, seat, action[i, seat], state.fence[i, : 2 * points])
                reward[i, seat] += outcome
                state.to_act[i, seat], state.finished[i, seat] = outcome == 0, outcome > 0
                progress = _nearest(state.centre[i, :points], car[0], car[1]) / (points - 1)
                state.progress[i, seat] = progress
                state.standing[i, seat] = 2 + 1 / state.clock[i] if outcome > 0 else progress
            terminated[i, seat] = not state.to_act[i, seat]


@jit
def observe(state: Racing, which: np.ndarray, obs: np.ndarray) -> None:
    """The distance to a wall every 20 degrees, clockwise from behind, then speed and progress."""
    for i in np.flatnonzero(which):
        fence = state.fence[i, : 2 * state.points[i]]
        for seat in range(2):
            x, y, heading, speed = state.cars[i, seat]
            seen = obs[i, seat]
            seen[:RAYS] = 0  # all that a retired car sees
            for ray in range(RAYS // 2 if state.to_act[i, seat] else 0):
                angle = heading + np.pi + 2 * np.pi * ray / RAYS
                dx, dy, forwards, back = np.sin(angle), np.cos(angle), SIGHT, SIGHT
                for point in range(1, len(fence)):
                    met = meeting(fence, point - 1, point, x, y, dx, dy)
                    if met < 0:
                        back = min(back, -met)
                    elif met < forwards:
                        forwards = met
                seen[ray], seen[ray + RAYS // 2] = forwards / SIGHT, back / SIGHT
            seen[RAYS], seen[RAYS + 1] = speed / TOP_SPEED, state.progress[i, seat]
