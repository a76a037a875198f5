"""A short risky route against a longer safe one. After Silvicek/cvar-algorithms."""

import numpy as np
from gymnasium import spaces

from playfield.games.builtin.ice_lake import drawing, rules
from playfield.games.builtin.kernel import Kernel, Observation

_TOP_SPEED = 336  # where the glide takes away all that a push adds
_STATE = spaces.Box(
    np.array([0, 0, -_TOP_SPEED, -_TOP_SPEED], np.float32),
    np.array([rules.SIDE, rules.SIDE, _TOP_SPEED, _TOP_SPEED], np.float32),
)
_PICTURE = spaces.Box(0, 255, (rules.SIDE, rules.SIDE, 3), np.uint8)

KERNEL = Kernel(
    allocate=rules.allocate,
    reset=rules.reset,
    step=rules.step,
    observations={
        "state": Observation(_STATE, rules.observe),
        "pixels": Observation(_PICTURE, drawing.paint),
    },
    draw=drawing.draw,
    actions=len(rules.PUSHES),
    action_names="LEFT RIGHT DOWN UP NOOP",
    max_steps=500,
    steps_per_second=rules.STEPS_PER_SECOND,
    metrics=("fell",),
)
