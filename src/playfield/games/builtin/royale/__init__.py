"""Six players, a few guns, and one winner. After Citaman/2020_5A_IABD_DRL_Gym."""

import numpy as np
from gymnasium import spaces

from playfield.games.builtin.kernel import Kernel, Observation
from playfield.games.builtin.royale import drawing, rules, senses

_SPACE = spaces.Dict(
    state=spaces.Box(-1, rules.PLAYERS, (senses.SIZE,), np.float32),
    table_key=spaces.MultiDiscrete([100, 2, 2]),
)

_WAYS = ("RIGHT", "UP+RIGHT", "UP", "UP+LEFT", "LEFT", "DOWN+LEFT", "DOWN", "DOWN+RIGHT")
_NAMES = [
    way + pace + fire for fire in ("", "+FIRE") for pace in ("+STAY", "+SLOW", "") for way in _WAYS
]
_NAMES[0] = "NOOP"

KERNEL = Kernel(
    allocate=rules.allocate,
    reset=rules.reset,
    step=rules.step,
    observations={"state": Observation(_SPACE, senses.observe)},
    draw=drawing.draw,
    actions=48,
    action_names=" ".join(_NAMES),
    max_steps=rules.STEPS,
    steps_per_second=12,
    metrics=("kills",),
    options=rules.Options,
    seats=rules.PLAYERS,
)
