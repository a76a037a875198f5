"""Hungry Geese, by the rules of Kaggle/kaggle-environments."""

import numpy as np
from gymnasium import spaces

from playfield.games.builtin.geese import drawing, rules
from playfield.games.builtin.kernel import Kernel, Observation

_SPACE = spaces.Dict(
    board=spaces.Box(0, rules.CELLS, (rules.GEESE + 1, rules.CELLS), np.int8),
    clock=spaces.Box(0, rules.MOVES, (1,), np.int16),
    seat=spaces.Discrete(rules.GEESE),
)

KERNEL = Kernel(
    allocate=rules.allocate,
    reset=rules.reset,
    step=rules.step,
    observations={"state": Observation(_SPACE, rules.observe)},
    draw=drawing.draw,
    actions=len(rules.DIRECTIONS),
    action_names="UP RIGHT DOWN LEFT",
    max_steps=rules.MOVES,
    steps_per_second=5,
    seats=rules.GEESE,
)
