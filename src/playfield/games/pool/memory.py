"""Arrays shared with workers. The memory has no name in any file system, so it cannot outlive
its processes, and a container's small /dev/shm does not limit it."""

import mmap
import os
import sys
import tempfile
import uuid
from dataclasses import dataclass

import numpy as np

from playfield.core.errors import BadInputError

Layout = dict[str, tuple[tuple[int, ...], np.dtype]]

_CACHE_LINE = 64


@dataclass(frozen=True)
class SharedArrays:
    """A description that any process which holds the handle can turn into the arrays."""

    layout: Layout
    handle: int | str
    """An inherited file descriptor; on Windows, the name of a mapping."""

    @classmethod
    def reserve(cls, layout: Layout) -> "SharedArrays":
        if sys.platform == "win32":
            return cls(layout, f"playfield-{uuid.uuid4()}")
        size = _offsets(layout)[-1]
        if sys.platform == "linux":
            descriptor = os.memfd_create("playfield")
        else:
            with tempfile.TemporaryFile() as file:
                descriptor = os.dup(file.fileno())
        try:
            os.ftruncate(descriptor, size)
            if sys.platform == "linux":  # claim the pages now, rather than crash on touching one
                os.posix_fallocate(descriptor, 0, size)
        except OSError as error:
            os.close(descriptor)
            raise BadInputError(
                f"Could not reserve {size / 1e6:,.0f} MB of shared memory: {error.strerror}. "
                "Lower --game.copies, or use --game.workers 0."
            ) from None
        return cls(layout, descriptor)

    @property
    def descriptors(self) -> list[int]:
        return [self.handle] if isinstance(self.handle, int) else []

    def attach(self) -> dict[str, np.ndarray]:
        *starts, size = _offsets(self.layout)
        if sys.platform == "win32":
            block = mmap.mmap(-1, size, tagname=self.handle)
        else:
            block = mmap.mmap(int(self.handle), size)
        return {
            name: np.ndarray(shape, dtype, block, start)
            for (name, (shape, dtype)), start in zip(self.layout.items(), starts, strict=True)
        }

    def release(self) -> None:
        """Drop the handle. Arrays already attached stay valid."""
        for descriptor in self.descriptors:
            os.close(descriptor)


def _offsets(layout: Layout) -> list[int]:
    offsets = [0]
    for shape, dtype in layout.values():
        size = int(np.prod(shape)) * dtype.itemsize
        offsets.append(offsets[-1] + size + -size % _CACHE_LINE)
    return offsets
