"""Named columns in a ring, written once and dropped a block at a time.

A full block never changes, so a checkpoint stores it once, as a chunk.
"""

from functools import partial

import numpy as np

from playfield.core.game import Arrays
from playfield.core.state import Chunk, Tree, fill, snapshot

_LARGEST_BLOCK_BYTES = 16_000_000
_FEWEST_BLOCKS = 8


def ring_shape(capacity: int, row_bytes: int) -> tuple[int, int]:
    """The rows in a block, and in a ring that always keeps at least `capacity`."""
    block = max(1, min(_LARGEST_BLOCK_BYTES // row_bytes, capacity // _FEWEST_BLOCKS))
    return block, (-(-capacity // block) + 1) * block


class RingBuffer:
    def __init__(self, row: Arrays, capacity: int) -> None:
        """`row` is an example of one row."""
        self._block, self.size = ring_shape(capacity, sum(part.nbytes for part in row.values()))
        self.columns = {
            name: np.zeros((self.size, *part.shape), part.dtype) for name, part in row.items()
        }
        self.count = 0
        """The rows ever written. Row r lies at r % size."""

    @property
    def oldest(self) -> int:
        return max(0, -(-self.count // self._block) * self._block - self.size)

    def append(self, rows: Arrays, count: int) -> np.ndarray:
        """Returns the rows' numbers."""
        numbers = np.arange(self.count, self.count + count)
        start = self.count % self.size
        places = slice(start, start + count) if start + count <= self.size else numbers % self.size
        for name, column in self.columns.items():
            column[places] = rows.get(name, 0)
        self.count += count
        return numbers

    def _rows(self, first: int) -> Arrays:
        start = first % self.size
        stop = start + min(self._block, self.count - first)
        return {name: column[start:stop] for name, column in self.columns.items()}

    def _firsts(self) -> range:
        """Of the full blocks. Where they stop, the last block starts."""
        return range(self.oldest, self.count - self.count % self._block, self._block)

    def state(self) -> Tree:
        firsts = self._firsts()
        return {
            "count": self.count,
            "blocks": [
                Chunk(f"replay-{first:015d}", partial(self._rows, first)) for first in firsts
            ],
            "rest": snapshot(self._rows(firsts.stop)),
        }

    def restore(self, state: Tree) -> None:
        self.count = max(0, int(state["count"]))
        firsts = self._firsts()
        for first, block in zip(firsts, state["blocks"], strict=True):
            fill(self._rows(first), block.read())
        fill(self._rows(firsts.stop), state["rest"])
