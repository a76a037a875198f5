"""Random numbers that belong to a row, so that batch size and workers never change play."""

import zlib

import numpy as np

# Arrays, as NumPy would make one from a scalar at every use.
_GOLDEN, _FIRST, _SECOND, _BY_30, _BY_27, _BY_31 = (
    np.array(value, np.uint64)
    for value in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 30, 27, 31)
)


def _mix(x: np.ndarray) -> np.ndarray:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    x = (x ^ (x >> _BY_30)) * _FIRST
    x = (x ^ (x >> _BY_27)) * _SECOND
    return np.asarray(x ^ (x >> _BY_31))


def branch(seeds: np.ndarray, purpose: str) -> np.ndarray:
    """Seeds for one purpose, unrelated to those for any other."""
    return _mix(_mix(seeds.astype(np.uint64)) + np.uint64(zlib.crc32(purpose.encode())))


def derive(seed: int, purpose: str, count: int) -> np.ndarray:
    """`count` uint64 seeds. The i-th does not depend on `count`."""
    root = branch(np.array([seed], np.uint64), purpose)
    return _mix(root + np.arange(count, dtype=np.uint64) * _GOLDEN)


class PerRowRng:
    """One SplitMix64 generator for each of n rows. `counters` is their whole state."""

    def __init__(self, seeds: np.ndarray) -> None:
        self.counters = seeds.astype(np.uint64)

    def bits(self, width: int, which: np.ndarray | None = None) -> np.ndarray:
        """uint64 [n, width]. Only the rows marked in `which` move on."""
        strides = np.arange(width + 1, dtype=np.uint64) * _GOLDEN
        bits = _mix(self.counters[:, None] + strides[1:])
        self.counters += strides[-1] if which is None else strides[-1] * which
        return bits

    def upcoming(self, rows: np.ndarray | slice) -> np.ndarray:
        """What `bits` will give next for the rows at these indices."""
        return _mix(self.counters[rows] + _GOLDEN)

    def skip(self, rows: np.ndarray) -> None:
        """Move the rows at these indices on, past what was upcoming."""
        self.counters[rows] += _GOLDEN

    def uniform(self, width: int, which: np.ndarray | None = None) -> np.ndarray:
        """float64 [n, width], strictly between 0 and 1."""
        return np.asarray(((self.bits(width, which) >> np.uint64(12)) + 0.5) * 2.0**-52)
