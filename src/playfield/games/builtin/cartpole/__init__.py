"""Keep a pole upright on a cart. An agent for it also plays Gymnasium's CartPole-v1."""

import numpy as np
from gymnasium import spaces

from playfield.games.builtin.cartpole import drawing, rules
from playfield.games.builtin.kernel import Kernel, Observation

_HIGH = np.array([2 * rules.TRACK_LIMIT, np.inf, 2 * rules.ANGLE_LIMIT, np.inf], np.float32)

KERNEL = Kernel(
    allocate=rules.allocate,
    reset=rules.reset,
    step=rules.step,
    observations={"state": Observation(spaces.Box(-_HIGH, _HIGH), rules.observe)},
    draw=drawing.draw,
    actions=2,
    action_names="LEFT RIGHT",
    max_steps=500,
    steps_per_second=1 / rules.STEP_SECONDS,
)
