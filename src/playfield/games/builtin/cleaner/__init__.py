"""A cleaning robot with three objectives that pull apart. After ttajmajer/morl-dv."""

import numpy as np
from gymnasium import spaces

from playfield.games.builtin.cleaner import drawing, rules, senses
from playfield.games.builtin.kernel import Kernel, Observation

KERNEL = Kernel(
    allocate=rules.allocate,
    reset=rules.reset,
    step=rules.step,
    observations={
        "rays": Observation(spaces.Box(0, 1, (3 * senses.RAYS + 1,), np.float32), senses.cast),
        "pixels": Observation(
            spaces.Box(0, 255, (senses.PIXELS, senses.PIXELS, 1), np.uint8), senses.paint
        ),
    },
    draw=drawing.draw,
    actions=3,
    action_names="RIGHT NOOP LEFT",
    max_steps=2000,
    steps_per_second=30,
    objectives=("collision", "clean", "charge"),
    options=rules.Options,
)
