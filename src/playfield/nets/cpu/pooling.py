"""`DCTPool` for one picture in compiled code: down the columns, and then along the rows."""

import functools

import numpy as np
from torch import Tensor

from playfield.core.jit import jit
from playfield.nets.cpu.llvm_gemm import Axis, add_products, compile_products

Cosines = tuple[Tensor, Tensor]
"""[waves down, H], and for each of those [waves across, W], with their loudness."""
Pooling = tuple[np.ndarray, np.ndarray, np.ndarray, int]
"""The cosines, the addresses of their code (none, for no pooling), and the filters."""


def pooling_for(cosines: Cosines | None, filters: int) -> Pooling:
    if cosines is None:
        empty = np.empty((0, 0, 0), np.float32)
        return np.empty((0, 0), np.float32), empty, np.empty(0, np.int64), filters
    down, across = (x.numpy() for x in cosines)
    return down, across, _codes(down.shape[1], *across.shape, filters), filters


@functools.cache
def _codes(height: int, down: int, across: int, width: int, filters: int) -> np.ndarray:
    line, waves, each = width * filters, across * filters, across * width
    forward = Axis(down, out=waves, left=each, right=line), Axis(width, left=1, right=filters)
    back = Axis(down, out=line, left=each, right=waves), Axis(across, left=width, right=filters)
    products = (
        ((Axis(height, left=1, right=line),), Axis(down, line, height), line),
        (forward, Axis(across, filters, width), filters),
        (back, Axis(width, filters, 1), filters),
        ((Axis(down, left=height, right=line),), Axis(height, line, 1), line),
    )
    return np.array([compile_products(*given) for given in products])


@jit
def pooled_size(pooling: Pooling) -> int:
    """0 with no pooling."""
    return int(pooling[1].shape[0] * pooling[1].shape[1] * pooling[3])


@jit
def pool(pooling: Pooling, features: np.ndarray, pooled: np.ndarray) -> None:
    """Adds to `pooled`."""
    down, across, codes, filters = pooling
    if len(codes):
        lines = np.zeros(len(down) * across.shape[2] * filters, np.float32)
        add_products(codes[0], lines, down, features)
        add_products(codes[1], pooled, across, lines)


@jit
def unpool(pooling: Pooling, by_pooled: np.ndarray) -> np.ndarray:
    """The gradient of the features, from that of their pooling."""
    down, across, codes, filters = pooling
    if not len(codes):
        return by_pooled
    lines = np.zeros(len(down) * across.shape[2] * filters, np.float32)
    by_features = np.zeros(down.shape[1] * across.shape[2] * filters, np.float32)
    add_products(codes[2], lines, across, by_pooled)
    add_products(codes[3], by_features, down, lines)
    return by_features
