"""`BoardPlanes.forward` in one compiled pass."""

import numpy as np

from playfield.core.jit import jit


@jit(nogil=True)
def spread_planes(
    values: np.ndarray, places: np.ndarray, blank: np.ndarray, codes: np.ndarray, area: int
) -> np.ndarray:
    """Put each of `values` [n, count] at its place in a copy of `blank`. With `codes`, which are
    consecutive, put a 1 there instead, in the plane that is as many on as its code."""
    out = np.empty((len(values), len(blank)), np.float32)
    for n in range(len(values)):
        for k in range(len(blank)):
            out[n, k] = blank[k]
        for k in range(len(places)):
            if not len(codes):
                out[n, places[k]] = values[n, k]
            elif codes[0] <= values[n, k] <= codes[-1]:
                out[n, places[k] + np.int64(values[n, k] - codes[0]) * area] = 1
    return out
