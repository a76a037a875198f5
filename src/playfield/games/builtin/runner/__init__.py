"""A side-scroller with the Retro Contest's pad, reward and limits, and no ROM."""

import numpy as np
from gymnasium import spaces

from playfield.games.builtin.kernel import Kernel, Levels, Observation
from playfield.games.builtin.runner import drawing, levels, rules
from playfield.games.pads import GENESIS

KERNEL = Kernel(
    allocate=rules.allocate,
    reset=rules.reset,
    step=rules.step,
    observations={
        "pixels": Observation(spaces.Box(0, 255, (28, 40, 1), np.uint8), drawing.observe),
        "rgb": Observation(spaces.Box(0, 255, (224, 320, 3), np.uint8), drawing.observe),
    },
    draw=drawing.draw,
    actions=GENESIS,
    max_steps=rules.FRAMES,
    steps_per_second=60,
    metrics=("progress",),
    levels=Levels(levels.load, levels.lay_out, levels.ANY, levels.SPLITS),
)
