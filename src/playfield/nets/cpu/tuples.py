"""Sums of rows of a table, which is all the arithmetic of an n-tuple layer."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from playfield.core.jit import kernel


def sum_rows(table: Tensor, rows: Tensor) -> Tensor:
    """[n, width], for `rows` [n, tuples]."""
    if not table.is_cpu or not table.requires_grad or not torch.is_grad_enabled():
        return nn.functional.embedding(rows, table).sum(dim=1)
    sums: Tensor = _SumRows.apply(table, rows.contiguous())
    return sums


class _SumRows(torch.autograd.Function):
    """Torch's own backward pass sorts the rows first, which takes longer than the sums."""

    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor) -> Tensor:
        ctx.rows, ctx.shape, sums = (
            rows.numpy(),
            table.shape,
            table.new_zeros(len(rows), table.shape[1]),
        )
        _gather(table.detach().numpy(), ctx.rows, sums.numpy())
        return sums

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, None]:
        gradient = slope.new_zeros(ctx.shape)
        _scatter(slope.contiguous().numpy(), ctx.rows, gradient.numpy())
        return gradient, None


@kernel
def _gather(table: np.ndarray, signed_rows: np.ndarray, sums: np.ndarray) -> None:
    """Four tuples at a time, whose rows stay in the cache for the whole batch."""
    rows = signed_rows.view(np.uint64)  # which needs no test for an index from the end
    in_fours = rows.shape[1] // 4 * 4
    for t in range(0, in_fours, 4):
        for n in range(len(rows)):
            a, b, c, d = rows[n, t], rows[n, t + 1], rows[n, t + 2], rows[n, t + 3]
            for k in range(table.shape[1]):
                sums[n, k] += table[a, k] + table[b, k] + table[c, k] + table[d, k]
    for t in range(in_fours, rows.shape[1]):
        for n in range(len(rows)):
            for k in range(table.shape[1]):
                sums[n, k] += table[rows[n, t], k]


@kernel
def _scatter(slope: np.ndarray, rows: np.ndarray, gradient: np.ndarray) -> None:
    for t in range(rows.shape[1]):  # one tuple's rows at a time stay in the cache
        for n in range(len(rows)):
            row = np.uint64(rows[n, t])
            for k in range(slope.shape[1]):
                gradient[row, k] += slope[n, k]


@kernel
def features_of(
    by_cell: np.ndarray, table: np.ndarray, layout: tuple[np.ndarray, ...], gain: float
) -> np.ndarray:
    """As `TupleTable.forward`, from planes [n, cells, C] and its buffers."""
    (cells, codes, places, starts), (count, width) = layout, table.shape
    states = np.empty((by_cell.shape[1], len(by_cell)), np.int64)
    for n in range(len(by_cell)):
        for cell in range(len(states)):
            state = np.float32(0)
            for plane in range(len(codes)):
                state += by_cell[n, cell, plane] * codes[plane]
            states[cell, n] = np.rint(state)
    rows = np.empty((len(by_cell), len(cells)), np.int64)
    for t in range(len(cells)):
        a, b, c, d = (
            states[cells[t, 0]],
            states[cells[t, 1]],
            states[cells[t, 2]],
            states[cells[t, 3]],
        )
        for n in range(len(by_cell)):
            row = (
                starts[t]
                + a[n] * places[0]
                + b[n] * places[1]
                + c[n] * places[2]
                + d[n] * places[3]
            )
            rows[n, t] = row if 0 <= row < count else row % count
    flat = by_cell.reshape(len(by_cell), -1)
    features = np.zeros((len(by_cell), width + flat.shape[1]), np.float32)
    _gather(table, rows, features)
    for n in range(len(features)):
        for k in range(width):
            features[n, k] = max(features[n, k], np.float32(0)) * np.float32(gain)
        for k in range(flat.shape[1]):
            features[n, width + k] = flat[n, k]
    return features
