"""Weights from seeds, the same on every machine."""

from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

GENERATOR = "numpy.random.RandomState.standard_normal"
"""NumPy promises never to change this one's numbers."""

_REMEMBERED = 64


class Genome(NamedTuple):
    seeds: tuple[int, ...] = ()
    sign: int = 1


class Decoder:
    """The weights are the parent's, or with none the first seed's, plus the other seeds' noise."""

    def __init__(self, size: int, sigma: float, first: Callable[[np.ndarray], np.ndarray]) -> None:
        self._size, self._sigma, self._first = size, np.float32(sigma), first
        self._generator = np.random.RandomState(0)
        self._parents: OrderedDict[tuple[int, ...], np.ndarray] = OrderedDict()
        self._latest = -1, np.zeros(0, np.float32)

    def noise(self, seed: int) -> np.ndarray:
        if seed != self._latest[0]:  # a mirrored pair asks twice
            self._generator.seed(seed)
            self._latest = seed, self._generator.standard_normal(self._size).astype(np.float32)
        return self._latest[1]

    def decode(self, genome: Genome, parent: np.ndarray | None = None) -> np.ndarray:
        """A decoder is for chains from one parent only, as it remembers their beginnings."""
        seeds = genome.seeds
        known = next((n for n in range(len(seeds) - 1, 0, -1) if seeds[:n] in self._parents), 0)
        weights = self._parents.pop(seeds[:known]) if known else parent
        for n in range(known, len(seeds)):
            if weights is not None and 0 < n == len(seeds) - 1:
                self._parents[seeds[:n]] = weights
            noise = self.noise(seeds[n])
            weights = (
                self._first(noise)
                if weights is None
                else weights + genome.sign * self._sigma * noise
            )
        while len(self._parents) > _REMEMBERED:
            self._parents.popitem(last=False)
        assert weights is not None
        return weights
