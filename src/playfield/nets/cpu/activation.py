"""The activation that compiled layers share."""

import numpy as np

from playfield.core.jit import jit


@jit(inline="always")
def rectified(x: np.float32) -> np.float32:
    return np.float32(0) if x < 0 else x  # max would hide a NaN
