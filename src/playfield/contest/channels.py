"""How a member of a space travels: as a number in a message, or as a file beside the socket."""

import json
import math
import os
import re
import stat
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from gymnasium import Space, spaces

from playfield.contest.errors import ProtocolError
from playfield.core import limits
from playfield.core.errors import BadInputError

Description = tuple[str, str | None, dict[str, str]]
"""The kind of channel, its shape, and annotations."""

_MOST_FOLDED = 63
_ARRAY = re.compile(r'\(([0-9, ]*)\), dtype\("([<>|][biuf][1248])"\)')


def describe(space: Space[Any]) -> Description:
    name = {"type": type(space).__name__}
    if isinstance(space, spaces.Discrete):
        start = {"start": str(space.start)} if space.start else {}
        return "int", None, {"n": str(space.n), **name, **start}
    shape, dtype = tuple(map(int, space.shape or ())), np.dtype(space.dtype)
    if isinstance(space, spaces.MultiBinary):
        notes, dtype = {"n": str(math.prod(shape)), **name}, np.dtype(np.uint8)
        if len(shape) == 1 and shape[0] <= _MOST_FOLDED:
            return "int_fold", f"{[2] * shape[0]},", notes
    elif isinstance(space, spaces.MultiDiscrete):
        notes, dtype = {**name, "shape": str(len(space))}, np.dtype(np.int64)
        notes |= {"nvec": _text(space.nvec), "start": _text(space.start)}
    elif isinstance(space, spaces.Box):
        notes = {**name, "shape": str(shape), "low": _text(space.low), "high": _text(space.high)}
    else:
        raise BadInputError(
            f"The contest protocol cannot carry {space}. It has Discrete, MultiDiscrete, "
            "MultiBinary and Box."
        )
    return "np", f'{shape}, dtype("{dtype.str}")', notes


def _text(values: np.ndarray) -> str:
    return json.dumps((values.flat[0] if (values == values.flat[0]).all() else values).tolist())


class Channel:
    """Files are read and written, not mapped, so a peer that shortens one cannot crash us."""

    def __init__(self, name: str, description: Any) -> None:
        self.name, self._file = name, -1
        try:
            self._kind, shape, self.notes = msgspec.convert(description, Description)
            self.space = self._read_space(shape or "")
        except (
            ValueError,
            KeyError,
            TypeError,
            AssertionError,
            OverflowError,
            RecursionError,
        ) as error:
            raise ProtocolError(
                f"The channel {name} is described wrongly: {repr(error)[:200]}."
            ) from None

    def _read_space(self, shape: str) -> Space[Any]:
        notes = self.notes
        if self._kind == "int" and notes["type"] == "Discrete":
            return spaces.Discrete(int(notes["n"]), start=int(notes.get("start", 0)))
        if self._kind == "int_fold" and re.fullmatch(r"\[2(, 2){0,62}\],", shape):
            return spaces.MultiBinary(shape.count("2"))
        if self._kind != "np" or not (found := _ARRAY.fullmatch(shape[:300])):
            raise ValueError(f"no channel is {self._kind} with shape {shape}")
        self._shape = tuple(map(int, re.findall("[0-9]+", found[1])))
        self._dtype = np.dtype(found[2])
        count = math.prod(self._shape)
        self._bytes = count * self._dtype.itemsize
        if not 0 < count <= limits.SPACE_VALUES or self._bytes > limits.ARRAY_BYTES:
            raise ValueError(f"an array has 1 to {limits.SPACE_VALUES:,} values, not {count:,}")

        def noted(key: str, usual: int) -> np.ndarray:
            return np.broadcast_to(json.loads(notes.get(key, str(usual))), self._shape).copy()

        if notes["type"] == "MultiBinary":
            return spaces.MultiBinary(count if len(self._shape) == 1 else self._shape)
        if notes["type"] == "MultiDiscrete" and "nvec" in notes:
            return spaces.MultiDiscrete(noted("nvec", 0), start=noted("start", 0))
        native = self._dtype.newbyteorder("=")
        low, high = noted("low", 0), noted("high", 127 if native == np.int8 else 255)
        return spaces.Box(low.astype(native), high.astype(native), dtype=native.type)

    def open(self, directory: Path, mode: int | None = None) -> None:
        """With a mode, create its file."""
        if self._kind != "np":
            return
        path, flags = directory / self.name, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK
        if mode is None:
            self._file = os.open(path, flags)
            if not stat.S_ISREG(os.fstat(self._file).st_mode):
                raise ProtocolError(f"{path} is not a plain file.")
        else:
            self._file = os.open(path, flags | os.O_CREAT | os.O_EXCL, 0o600)
            os.fchmod(self._file, mode)
            os.ftruncate(self._file, self._bytes)

    def write(self, value: Any) -> Any:
        """Returns what goes into the message."""
        try:
            if self._kind == "int":
                return int(np.asarray(value).item())
            if self._kind == "int_fold":
                bits = np.asarray(value, np.int64).reshape(self.space.shape or ()).tolist()
                return sum(bit % 2 << place for place, bit in enumerate(bits))
            array = np.ascontiguousarray(value, self._dtype).reshape(self._shape)
        except (ValueError, TypeError, OverflowError):
            raise BadInputError(f"{repr(value)[:80]} is not a member of {self.space}.") from None
        os.pwrite(self._file, array.data, 0)
        return True

    def read(self, sent: Any) -> Any:
        if self._kind == "np":
            array = np.empty(self._shape, self._dtype)
            if os.preadv(self._file, [array.data], 0) != self._bytes:
                raise ProtocolError(f"The file {self.name} is shorter than its array.")
            return array
        if isinstance(self.space, spaces.MultiBinary) and type(sent) is int:
            return np.array([sent >> place & 1 for place in range(self.space.shape[0])], np.int8)
        if self._kind == "int" and type(sent) is int and abs(sent) < 2**62 and sent in self.space:
            return sent
        raise ProtocolError(f"{self.name} cannot be {repr(sent)[:80]}: it is of {self.space}.")

    def close(self) -> None:
        if self._file >= 0:
            os.close(self._file)
        self._file = -1
