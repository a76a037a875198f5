"""Tests of boolean arrays, for code that runs at every step.

`any` and `all` take NumPy a microsecond, and several when a learner has had the cache.
"""

import numpy as np


def any_set(flags: np.ndarray) -> bool:
    return 1 in flags.tobytes()


def all_set(flags: np.ndarray) -> bool:
    return 0 not in flags.tobytes()
