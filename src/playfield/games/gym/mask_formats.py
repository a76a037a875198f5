"""Any way of writing an action mask, as one flag for each option of each choice."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces

from playfield.core.actions import ActionLayout
from playfield.core.errors import GameError


def flat_mask(layout: ActionLayout, mask: Any) -> np.ndarray:
    """[choices], of any dtype. Zero is illegal."""
    if type(mask) is np.ndarray and mask.shape == (layout.choices,) and mask.itemsize == 1:
        return mask
    try:
        flags = _nested(layout, mask)
    except (ValueError, TypeError):
        sizes = layout.sizes.tolist()
        rows = f", flat or as rows of {str(sizes)[:60]}" if len(sizes) > 1 else ""
        raise GameError(
            f"its action mask does not fit {layout.space}: {repr(mask)[:80]}. "
            f"Give a flag for each of the {layout.choices} options{rows}."
        ) from None
    if flags.dtype.kind in "if" and flags.size and not _are_flags(flags):
        raise GameError(
            f"its action mask is {repr(mask)[:80]}. Give 1 for a legal action and 0 for any other."
        )
    return flags


def _are_flags(values: np.ndarray) -> bool:
    """Counts will do, but not probabilities, nor the -inf that is added to logits."""
    return bool(values.min() >= 0 and (values.dtype.kind == "i" or (values == values // 1).all()))


def _nested(layout: ActionLayout, mask: Any) -> np.ndarray:
    """Laid out like the action space, as Gymnasium's `sample` takes it, or else in rows."""
    space = layout.space
    if mask is None or not layout.choices:
        return np.ones(layout.choices, bool)
    if isinstance(space, spaces.Dict) and isinstance(mask, Mapping) and set(mask) <= set(space):
        mask = [mask.get(key) for key in space]
    if layout.members and isinstance(mask, list | tuple) and len(mask) == len(layout.members):
        with suppress(ValueError, TypeError):
            if all(member is not None for member in mask):  # there may be as many rows as members
                return _in_rows(layout, mask)
        return np.concatenate(list(map(_nested, layout.members, mask)))
    return _in_rows(layout, mask)


def _in_rows(layout: ActionLayout, mask: Any) -> np.ndarray:
    sizes = layout.sizes
    try:
        table = np.asarray(mask)
    except ValueError:  # its rows have different lengths
        table = np.array(None)
    if table.dtype.kind not in "biuf":
        rows = zip(_rows(mask), sizes.tolist(), strict=True)
        return np.concatenate([np.ones(n) if r is None else np.reshape(r, n) * 1 for r, n in rows])
    if table.size == layout.choices and (len(sizes) == 1 or table.squeeze().ndim <= 1):
        return table.ravel()
    if table.shape[-1:] == (sizes.max(),) and table.size == len(sizes) * sizes.max():
        return table.reshape(len(sizes), -1)[np.arange(sizes.max()) < sizes[:, None]]  # padded
    if isinstance(layout.space, spaces.MultiBinary) and table.size == len(sizes):
        # One value a button. Gymnasium's are 0 for off, 1 for on and 2 for either; with no 2 among
        # them, they say which may be pressed.
        must = (table == 1) & (table == 2).any()
        return np.column_stack([~must.ravel(), table.ravel() != 0]).ravel()
    raise ValueError(table.shape)


def _rows(mask: Any) -> list[Any]:
    if isinstance(mask, str | Mapping):
        raise TypeError(mask)
    if mask is None or np.isscalar(next(iter(mask), 0)):
        return [mask]
    return [row for part in mask for row in _rows(part)]
