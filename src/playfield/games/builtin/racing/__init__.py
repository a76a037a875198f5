"""Two different cars on any track. After Grzego/game-level-gan."""

import numpy as np
from gymnasium import spaces

from playfield.games.builtin.kernel import Kernel, Levels, Observation
from playfield.games.builtin.racing import drawing, levels, rules

KERNEL = Kernel(
    allocate=rules.allocate,
    reset=rules.reset,
    step=rules.step,
    observations={"state": Observation(spaces.Box(0, 1, (20,), np.float32), rules.observe)},
    draw=drawing.draw,
    actions=9,
    action_names="NOOP UP DOWN RIGHT UP+RIGHT DOWN+RIGHT LEFT UP+LEFT DOWN+LEFT",
    max_steps=800,
    steps_per_second=30,
    metrics=("progress", "finished"),
    seats=2,
    levels=Levels(levels.load, levels.lay_out, "random"),
)
