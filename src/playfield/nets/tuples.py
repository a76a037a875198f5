"""An n-tuple network's first layer (Lucas 2008): each pattern of four cells, at each place on a
board, has a learned vector, and a position is the sum of those that it shows.

A dense layer must build such patterns out of single cells, and a convolution costs far more.
"""

import numpy as np
import torch
from torch import Tensor, nn

from playfield.core.errors import BadInputError
from playfield.nets.cpu.tuples import sum_rows

_SHAPES = (
    *(
        [(i * down, i * across) for i in range(4)]
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1))
    ),
    [(0, 0), (0, 1), (1, 0), (1, 1)],
)
"""The four straight lines, and a square."""
_LONGEST_SIDE = 19
_MOST_ROWS = 16_381
"""A prime. With more patterns than this, several share each row."""
GAIN = 4.0
"""Most rows are seldom seen, so they must learn faster than other weights."""


def tuples_on(height: int, width: int) -> np.ndarray:
    """[tuples, 4] cells, numbered row by row."""
    found = [
        [(row + down) * width + column + across for down, across in shape]
        for shape in _SHAPES
        for row in range(height)
        for column in range(width)
        if all(row + down < height and 0 <= column + across < width for down, across in shape)
    ]
    return np.array(found, np.int64).reshape(-1, 4)


class TupleTable(nn.Module):
    """From planes [n, C, H, W] to [n, size] features, which end with the planes themselves."""

    def __init__(self, shape: tuple[int, ...], width: int) -> None:
        super().__init__()
        planes, *sides = shape
        if max(sides) > _LONGEST_SIDE:
            raise BadInputError(
                f"The tuples network is for boards of up to {_LONGEST_SIDE} cells a side, and this "
                f"has {max(sides)}. Use --algo.network small for pictures, or grid for large grids."
            )
        cells = tuples_on(*sides)
        states = max(3, planes + 1)  # a lone plane may hold -1, 0 and 1
        rows = min(_MOST_ROWS, max(1, len(cells)) * states**4)
        self.table = nn.Parameter(torch.empty(rows, width))
        if not self.table.is_meta:
            nn.init.normal_(self.table, std=0.005)
        self.size = width + int(np.prod(shape))
        for name, values in {
            "cells": cells,
            "codes": np.arange(1, planes + 1, dtype=np.float32),
            "places": states ** np.arange(4) % rows,
            "starts": np.arange(len(cells)) * (states**4 % rows) % rows,
        }.items():
            self.register_buffer(name, torch.from_numpy(values), persistent=False)

    cells: Tensor
    codes: Tensor
    """A cell's state is the sum of those of its planes that are set."""
    places: Tensor
    starts: Tensor

    def forward(self, planes: Tensor) -> Tensor:
        by_cell = planes.permute(0, 2, 3, 1).flatten(1, 2)
        states = (by_cell * self.codes).sum(dim=2).round().long()
        rows = ((states[:, self.cells] * self.places).sum(dim=2) + self.starts) % len(self.table)
        return torch.cat([(GAIN * sum_rows(self.table, rows)).relu(), by_cell.flatten(1)], dim=1)
