"""Steer the red ball clear of the other two. After the avoidance task of jlko/STOVE."""

import numpy as np
from gymnasium import spaces

from playfield.games.builtin.billiards import drawing, rules
from playfield.games.builtin.kernel import Kernel, Observation

_LOW = np.tile(np.array([0, 0, -1, -1], np.float32), (rules.BALLS, 1))
_HIGH = np.tile(np.array([rules.SIDE, rules.SIDE, 1, 1], np.float32), (rules.BALLS, 1))
_PICTURE = spaces.Box(0, 255, (drawing.PIXELS, drawing.PIXELS, 3), np.uint8)

KERNEL = Kernel(
    allocate=rules.allocate,
    reset=rules.reset,
    step=rules.step,
    observations={
        "state": Observation(spaces.Box(_LOW, _HIGH), rules.observe),
        "pixels": Observation(_PICTURE, drawing.paint),
    },
    draw=drawing.draw,
    actions=len(rules.MOVES),
    action_names="NOOP RIGHT DOWN DOWN+RIGHT LEFT UP UP+LEFT DOWN+LEFT UP+RIGHT",
    max_steps=100,
    steps_per_second=15,
    metrics=("collisions",),
)
