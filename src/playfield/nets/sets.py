"""A network for a table of entities that pools over the rows, as in Deep Sets (Zaheer et al. 2017).

What it learns of one row holds for all, which takes far fewer steps than learning each apart.
"""

import torch
from torch import Tensor, nn

_WIDTH = 64
# The table also goes on as it is, for games in which the order of rows matters. It starts quiet.
_GAIN_OF_THE_WHOLE = 0.1


class SetEncoder(nn.Module):
    def __init__(self, shape: tuple[int, ...]) -> None:
        """`shape` is that of an `EntityTable`."""
        super().__init__()
        rows, width = shape
        self.rows = nn.Sequential(
            nn.Linear(width, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU()
        )
        self.size = _WIDTH + rows * width // 2

    def forward(self, table: Tensor) -> Tensor:
        by_cell, by_column = table.chunk(2, dim=2)
        first, others = by_column[:, :1], by_column[:, 1:]
        pooled = self.rows(torch.cat([others, first.expand_as(others)], dim=2)).amax(dim=1)
        return torch.cat(
            [pooled, first[:, 0], _GAIN_OF_THE_WHOLE * by_cell[:, 1:].flatten(1)], dim=1
        )
