"""Any action as one flat row: first the choices, counted from 0, then the continuous values."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from playfield.core.seeding import PerRowRng
from playfield.core.spaces import categories, check_size, join, leaves, split

_MOST_CHOICES_IN_A_BOX = 256


def _is_continuous(leaf: Space[Any]) -> bool:
    if not isinstance(leaf, spaces.Box):
        return False
    span = (leaf.high.astype(float) - leaf.low).max()
    return bool(leaf.dtype.kind == "f" or span >= _MOST_CHOICES_IN_A_BOX)


class ActionLayout:
    """Where each leaf of an action space sits in a row.

    A legal-action mask has one flag for each option of each choice, in the same order.
    """

    def __init__(self, space: Space[Any]) -> None:
        self.space = space
        self._leaves = list(leaves(space).values())
        boxes: list[Any] = [leaf for leaf in self._leaves if _is_continuous(leaf)]
        chosen = [categories(leaf) for leaf in self._leaves if not _is_continuous(leaf)]
        none = np.zeros(0, np.int64)
        self.sizes = np.concatenate([none, *(count for _, count in chosen)])
        """The number of options in each choice."""
        self.low = np.concatenate([np.zeros(0), *(box.low.ravel() for box in boxes)])
        self.high = np.concatenate([np.zeros(0), *(box.high.ravel() for box in boxes)])
        self.choices = int(self.sizes.sum())
        self.offsets = np.cumsum(self.sizes) - self.sizes
        """Where each choice starts in a mask."""
        self.width = len(self.sizes) + len(self.low)
        self.dtype = np.dtype(np.float64 if boxes else np.int64)
        # The padded table of options that sampling uses.
        check_size(len(self.sizes) * int(self.sizes.max(initial=0)))
        self.origin = np.concatenate([none, *(low for low, _ in chosen), 0 * self.low.astype(bool)])
        self._start = int(space.start) if isinstance(space, spaces.Discrete) else 0
        self._columns: list[slice] = []
        next_column = {False: 0, True: len(self.sizes)}
        for leaf in self._leaves:
            start = next_column[_is_continuous(leaf)]
            next_column[_is_continuous(leaf)] = stop = start + int(np.prod(leaf.shape or ()))
            self._columns.append(slice(start, stop))

    @property
    def is_bounded_box(self) -> bool:
        """Whether every value is continuous, and bounded by less than the largest float."""
        largest = np.finfo(np.float32).max
        return not self.choices and bool((np.abs([self.low, self.high]) < largest).all())

    @cached_property
    def members(self) -> list["ActionLayout"]:
        """Of a Dict or a Tuple."""
        if isinstance(self.space, spaces.Dict):
            return list(map(ActionLayout, self.space.values()))
        return list(map(ActionLayout, self.space)) if isinstance(self.space, spaces.Tuple) else []

    def decode(self, row: np.ndarray) -> Any:
        """The member of the space that a row stands for."""
        if isinstance(self.space, spaces.Discrete):
            return int(row[0]) + self._start
        values = row + self.origin
        members = (
            self._member(leaf, values[columns])
            for leaf, columns in zip(self._leaves, self._columns, strict=True)
        )
        return join(self.space, members)

    def decode_all(self, rows: np.ndarray) -> list[Any]:
        """`decode` of each of the rows [n, width]."""
        leaf = self._leaves[0]
        if leaf is self.space and isinstance(leaf, spaces.Discrete):
            chosen = rows[:, 0].astype(np.int64, copy=False)
            return list((chosen + self._start if self._start else chosen).tolist())
        if leaf is self.space and leaf.shape:
            return list(self._member(leaf, rows + self.origin))
        return [self.decode(row) for row in rows]

    @staticmethod
    def _member(leaf: Any, values: np.ndarray) -> Any:
        if isinstance(leaf, spaces.Discrete):
            return int(values[0])
        rounded = values if leaf.dtype.kind == "f" else values.round()
        return rounded.reshape(values.shape[:-1] + leaf.shape).astype(leaf.dtype)

    def encode(self, action: Any) -> np.ndarray:
        """The inverse of `decode`."""
        row = np.zeros(self.width, self.dtype)
        for value, columns in zip(split(self.space, action), self._columns, strict=True):
            row[columns] = np.ravel(value)
        return np.asarray(row - self.origin)

    def encode_all(self, members: list[Any], count: int) -> np.ndarray:
        """[count, width], from each leaf's values for that many actions."""
        rows = np.zeros((count, self.width), self.dtype)
        for values, columns in zip(members, self._columns, strict=True):
            rows[:, columns] = np.reshape(values, (count, -1))
        return np.asarray(rows - self.origin)

    def try_encode(self, action: Any) -> np.ndarray | None:
        """None for what is no action."""
        try:
            row = self.encode(action)
        except (TypeError, ValueError, KeyError, IndexError, OverflowError):
            return None
        return row if self.holds(row[None])[0] else None

    def holds(self, rows: np.ndarray) -> np.ndarray:
        """Whether each of the rows [n, any width] is an action."""
        if rows.shape[1] != self.width:
            return np.zeros(len(rows), bool)
        choices = rows[:, : len(self.sizes)]
        chosen = ((choices >= 0) & (choices < self.sizes)).all(axis=1)
        return np.asarray(chosen & np.isfinite(rows).all(axis=1))

    def allows(self, legal: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For masks [n, choices] and actions [n, width], whether each action is legal."""
        flags = rows[:, : len(self.sizes)].astype(int) + self.offsets
        return np.asarray(np.take_along_axis(legal, flags, axis=1).all(axis=1))

    def made_legal(self, legal: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The actions [n, width], with each illegal choice replaced by its first legal option."""
        rows = rows.copy()
        for i, options in enumerate(np.split(legal, self.offsets[1:], axis=1)):
            allowed = options[np.arange(len(rows)), rows[:, i].astype(int)]
            rows[:, i] = np.where(allowed, rows[:, i], options.argmax(axis=1))
        return rows

    def empty_masks(self, legal: np.ndarray) -> np.ndarray:
        """For masks [..., choices], whether some choice has no legal option, [...]."""
        return np.asarray(~np.logical_or.reduceat(legal, self.offsets, axis=-1).all(axis=-1))

    @cached_property
    def centre_and_radius(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the continuous values, which networks give on a scale from -1 to 1."""
        bounded = np.maximum(abs(self.low), abs(self.high)) < np.finfo(np.float32).max
        low, high = np.where(bounded, self.low, -1), np.where(bounded, self.high, 1)
        return (high + low) / 2, (high - low) / 2

    def unscaled(self, rows: np.ndarray) -> np.ndarray:
        """Actions [n, width] as float32, with the continuous values on that scale."""
        (centre, radius), first = self.centre_and_radius, len(self.sizes)
        values = (rows[:, first:].clip(self.low, self.high) - centre) / np.where(radius, radius, 1)
        return np.column_stack([rows[:, :first], values]).astype(np.float32)

    def usual_range(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the continuous values. An unbounded side lies 2 from the other, or 1 from zero."""
        low = np.where(np.isfinite(self.low), self.low, np.minimum(self.high - 2, -1))
        return low, np.where(np.isfinite(self.high), self.high, np.maximum(low + 2, 1))

    def random(self, streams: PerRowRng, legal: np.ndarray | None, which: np.ndarray) -> np.ndarray:
        """A uniformly random legal action for each row, [n, width]."""
        uniform = streams.uniform(self.width, which)
        picks, values = uniform[:, : len(self.sizes)], uniform[:, len(self.sizes) :]
        chosen = np.floor(picks * self.sizes)
        if legal is not None:
            for i, options in enumerate(np.split(legal, self.offsets[1:], axis=1)):
                below = options.cumsum(axis=1)
                chosen[:, i] = (below < picks[:, i, None] * below[:, -1:]).sum(axis=1)
        low, high = self.usual_range()
        return np.column_stack([chosen, low + values * (high - low)]).astype(self.dtype)


def nearest_rows(table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each of `rows` [n, width], the index of the nearest row of `table`."""
    return np.asarray(np.square(rows[:, None].astype(float) - table).sum(axis=2).argmin(axis=1))
