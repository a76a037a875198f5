"""Which decisions a signal is about."""

import numpy as np


def credit(
    began: np.ndarray, ended: np.ndarray, heard: float, soonest: float, latest: float
) -> np.ndarray:
    """The chance that each was the cause, if the coach's delay is uniform between those bounds."""
    overlap = np.minimum(heard - began, latest) - np.maximum(heard - ended, soonest)
    return np.asarray(overlap.clip(0) / (latest - soonest))
