"""The compiled passes of `delta_conv`, for a few pictures at a time.

A 4x4 convolution of stride 2 reads its input as cells of 2x2, and each cell feeds 2x2 outputs. A
layer is therefore one matrix product, with a row for each cell that differs from the background's.
Its sums have a border of one place, so that the cell at (y, x) feeds those from (y, x) on.
"""

import functools
from typing import NamedTuple

import numpy as np

from playfield.core.jit import jit
from playfield.nets.cpu.activation import rectified
from playfield.nets.cpu.llvm_gemm import Axis, add_products, compile_products
from playfield.nets.cpu.pooling import Pooling, pool, pooled_size, unpool

_ROWS = 24
_ZERO = np.float32(0)
_U = np.uint64  # numba checks a signed index for wrapping, which keeps a loop from vectorising


class Layer(NamedTuple):
    weights: np.ndarray
    """[2 * 2 * channels, 2 * 2 * filters]."""
    sums: np.ndarray
    """The background's, with their border: [H, W, filters]."""
    codes: np.ndarray


class Changes(NamedTuple):
    """Of a layer's input, one picture after another."""

    cells: np.ndarray
    """Each one's row and column."""
    starts: np.ndarray
    """Where each picture's cells begin, and where the last one's end."""
    deltas: np.ndarray
    """Each cell less the background's, with rows of zeros up to a multiple of _ROWS."""


@functools.cache
def codes_for(inputs: int, outputs: int, to_inputs: bool) -> np.ndarray:
    """For the outputs, the weights' gradient and perhaps the inputs' gradient."""
    products = [
        ((Axis(inputs, left=1, right=outputs),), Axis(_ROWS, outputs, inputs), outputs),
        ((Axis(_ROWS, left=inputs, right=outputs),), Axis(inputs, outputs, 1), outputs),
        ((Axis(outputs, left=1, right=inputs),), Axis(_ROWS, inputs, outputs), inputs),
    ]
    return np.array([compile_products(*given) for given in products[: 2 + to_inputs]])


@jit(nogil=True)
def commonest(frames: np.ndarray) -> np.ndarray:
    """Each pixel's value in most of the pictures, where there is one (Boyer and Moore's vote)."""
    flat = frames.reshape(len(frames), -1)
    found: np.ndarray = flat[0].copy()
    lead = np.zeros(len(found), np.uint8)
    for i in range(len(flat)):
        for p in range(len(found)):
            found[p] = value = found[p] if lead[p] else flat[i, p]
            lead[p] += 1 if flat[i, p] == value else 255
    return found.reshape(frames.shape[1:])


@jit(nogil=True)
def changed_cells(frames: np.ndarray, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`cells` and `starts`, as in `Changes`."""
    count, channels, height, width = frames.shape
    planes, usual = frames.reshape(count, channels, -1), background.reshape(channels, -1)
    differs = np.empty(height * width, np.uint8)
    pairs = differs.view(np.uint16).reshape(height // 2, 2, width // 2)
    cells, starts = np.empty((count * pairs.size // 2, 2), np.int32), np.zeros(count + 1, np.int64)
    row = 0
    for i in range(count):
        differs[:] = 0
        for c in range(channels):
            for p in range(len(differs)):
                differs[p] |= planes[i, c, p] ^ usual[c, p]
        for y in range(height // 2):
            for x in range(width // 2):
                if pairs[y, 0, x] | pairs[y, 1, x]:
                    cells[row, 0], cells[row, 1] = y, x
                    row += 1
        starts[i + 1] = row
    return cells[:row], starts


@jit
def _table(rows: int, columns: int) -> np.ndarray:
    table = np.empty((rows + -rows % _ROWS, columns), np.float32)
    table[rows:] = 0
    return table


@jit
def _product(code: int, table: np.ndarray, weights: np.ndarray) -> np.ndarray:
    out = np.zeros((len(table), weights.shape[1]), np.float32)
    for first in range(0, len(table), _ROWS):
        add_products(code, out[first:], table[first:], weights)
    return out


@jit
def _by_weights(layer: Layer, deltas: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    out = np.zeros_like(layer.weights)
    for first in range(0, len(deltas), _ROWS):
        add_products(layer.codes[1], out, deltas[first:], slopes[first:])
    return out


@jit(inline="always")
def _fed_at(cells: np.ndarray, row: np.uint64, half: int, shape: tuple[int, ...]) -> np.uint64:
    """Where, in flat sums of this shape, a cell's upper or lower two outputs begin."""
    return _U(((cells[row, 0] + half) * shape[1] + cells[row, 1]) * shape[2])


@jit(inline="always")
def _read_at(cells: np.ndarray, row: np.uint64, half: int, shape: tuple[int, ...]) -> np.uint64:
    """Where the cell's own upper or lower two places begin, in the sums of the layer below."""
    return _U(((2 * cells[row, 0] + half + 1) * shape[1] + 2 * cells[row, 1] + 1) * shape[2])


@jit
def _scatter(table: np.ndarray, changes: Changes, picture: int, sums: np.ndarray) -> None:
    """Add each of the picture's rows of `table` to the 2x2 places that its cell feeds."""
    filters, flat, cells = sums.shape[2], sums.reshape(-1), changes.cells
    for row in range(_U(changes.starts[picture]), _U(changes.starts[picture + 1])):
        for half in range(2):
            at = _fed_at(cells, row, half, sums.shape)
            for k in range(_U(2 * filters)):
                flat[at + k] += table[row, _U(2 * filters * half) + k]


@jit
def _gather(sums: np.ndarray, changes: Changes, picture: int, table: np.ndarray) -> None:
    filters, flat, cells = sums.shape[2], sums.reshape(-1), changes.cells
    for row in range(_U(changes.starts[picture]), _U(changes.starts[picture + 1])):
        for half in range(2):
            at = _fed_at(cells, row, half, sums.shape)
            for k in range(_U(2 * filters)):
                table[row, _U(2 * filters * half) + k] = flat[at + k]


@jit
def _pixel_changes(frames: np.ndarray, background: np.ndarray) -> Changes:
    (cells, starts), channels = changed_cells(frames, background), frames.shape[1]
    deltas = _table(len(cells), 4 * channels)
    for i in range(len(frames)):
        for row in range(_U(starts[i]), _U(starts[i + 1])):
            for c in range(channels):
                for k in range(4):
                    y, x = _U(2 * cells[row, 0] + k // 2), _U(2 * cells[row, 1] + k % 2)
                    deltas[row, 4 * c + k] = np.int32(frames[i, c, y, x]) - background[c, y, x]
    return Changes(cells, starts, deltas)


@jit
def _cells_fed(below: Changes, down: int, across: int) -> tuple[np.ndarray, np.ndarray]:
    """Those of the next layer's `down` x `across` cells that the changes reach."""
    count, reached, found = len(below.starts) - 1, np.zeros((down, across), np.bool_), 0
    cells, starts = np.empty((count * reached.size, 2), np.int32), np.zeros(count + 1, np.int64)
    for i in range(count):
        for row in range(below.starts[i], below.starts[i + 1]):
            y, x = below.cells[row, 0], below.cells[row, 1]
            top, bottom = max(y - 1, 0) // 2, min(y // 2, down - 1)
            left, right = max(x - 1, 0) // 2, min(x // 2, across - 1)
            reached[top, left] = reached[top, right] = True
            reached[bottom, left] = reached[bottom, right] = True
        for y in range(down):
            for x in range(across):
                if reached[y, x]:
                    cells[found, 0], cells[found, 1], reached[y, x] = y, x, False
                    found += 1
        starts[i + 1] = found
    return cells[:found], starts


@jit
def _feature_changes(below: Changes, layer: Layer) -> Changes:
    """Through the first layer and its ReLU."""
    (height, width, filters), usual = layer.sums.shape, layer.sums.reshape(-1)
    cells, starts = _cells_fed(below, height // 2 - 1, width // 2 - 1)
    products = _product(layer.codes[0], below.deltas, layer.weights)
    deltas, sums = _table(len(cells), 4 * filters), np.zeros_like(layer.sums)
    flat = sums.reshape(-1)
    for i in range(len(starts) - 1):
        _scatter(products, below, i, sums)
        for row in range(_U(starts[i]), _U(starts[i + 1])):
            for half in range(2):
                at = _read_at(cells, row, half, layer.sums.shape)
                for k in range(_U(2 * filters)):
                    delta = rectified(usual[at + k] + flat[at + k]) - rectified(usual[at + k])
                    deltas[row, _U(2 * filters * half) + k], flat[at + k] = delta, 0
    return Changes(cells, starts, deltas)


class Pass(NamedTuple):
    changes: tuple[Changes, Changes]
    features: np.ndarray
    pooled: np.ndarray
    """The features themselves, with no pooling."""


@jit(nogil=True)
def forward(
    frames: np.ndarray, background: np.ndarray, layers: tuple[Layer, Layer], pooling: Pooling
) -> Pass:
    pixels, last = _pixel_changes(frames, background), layers[1]
    changes = _feature_changes(pixels, layers[0])
    products = _product(last.codes[0], changes.deltas, last.weights)
    (height, width, filters), sums = last.sums.shape, np.empty_like(last.sums)
    usual, flat, line = last.sums.reshape(-1), sums.reshape(-1), (width - 2) * filters
    features = np.empty((len(frames), (height - 2) * line), np.float32)
    pooled = np.zeros((len(frames), pooled_size(pooling)), np.float32)
    for i in range(len(frames)):
        for k in range(len(flat)):  # as a slice's assignment does not vectorise
            flat[k] = usual[k]
        _scatter(products, changes, i, sums)
        for y in range(height - 2):
            at = _U(((y + 1) * width + 1) * filters)
            for k in range(_U(line)):
                features[i, _U(y * line) + k] = rectified(flat[at + k])
        pool(pooling, features[i], pooled[i])
    return Pass((pixels, changes), features, pooled if pooled.size else features)


@jit
def _last_slopes(
    known: Pass, layer: Layer, pooling: Pooling, by_pooled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradients of the last layer's products, and of its background's sums."""
    (height, width, filters), changes, features = layer.sums.shape, known.changes[1], known.features
    slopes, line = _table(len(changes.cells), 4 * filters), (width - 2) * filters
    by_sums, by_usual = np.zeros_like(layer.sums), np.zeros_like(layer.sums)
    flat, total = by_sums.reshape(-1), by_usual.reshape(-1)
    for i in range(len(features)):
        by_features = unpool(pooling, by_pooled[i])
        for y in range(height - 2):
            at, start = _U(((y + 1) * width + 1) * filters), _U(y * line)
            for k in range(_U(line)):
                slope = by_features[start + k]
                flat[at + k] = slope = slope if features[i, start + k] > 0 else _ZERO
                total[at + k] += slope
        _gather(by_sums, changes, i, slopes)
    return slopes, by_usual


@jit
def _first_slopes(
    known: Pass, layer: Layer, by_deltas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The same for the first layer, from the gradient of the changes that it gave."""
    filters, (pixels, (cells, starts, deltas)) = layer.sums.shape[2], known.changes
    slopes, usual = _table(len(pixels.cells), 4 * filters), layer.sums.reshape(-1)
    by_sums, by_usual = np.zeros_like(layer.sums), np.zeros_like(layer.sums)
    flat, total = by_sums.reshape(-1), by_usual.reshape(-1)
    for i in range(len(starts) - 1):
        for row in range(_U(starts[i]), _U(starts[i + 1])):
            for half in range(2):
                at = _read_at(cells, row, half, layer.sums.shape)
                start = _U(2 * filters * half)
                for k in range(_U(2 * filters)):
                    slope, before = by_deltas[row, start + k], rectified(usual[at + k])
                    flat[at + k] = kept = slope if deltas[row, start + k] + before > 0 else _ZERO
                    total[at + k] += kept - (slope if before > 0 else _ZERO)
        _gather(by_sums, pixels, i, slopes)
    return slopes, by_usual


@jit(nogil=True)
def backward(
    known: Pass,
    layers: tuple[Layer, Layer],
    transposed: np.ndarray,
    pooling: Pooling,
    by_pooled: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """The gradients of each layer's `weights` and `sums`. `transposed` is the last's weights."""
    (first, last), (pixels, changes) = layers, known.changes
    slopes, by_last_sums = _last_slopes(known, last, pooling, by_pooled)
    by_deltas = _product(last.codes[2], slopes, transposed)
    first_slopes, by_first_sums = _first_slopes(known, first, by_deltas)
    by_first = _by_weights(first, pixels.deltas, first_slopes)
    return by_first, by_first_sums, _by_weights(last, changes.deltas, slopes), by_last_sums
