"""The numbers in the `info` of a game's last step, by names that no log or table has a use for."""

import functools
import math
from typing import Any

import numpy as np

from playfield.core import limits

_TAKEN = {"step", "score", "length", "seconds", "copy", "level", "truncated", "seat", "points"}
_TAKEN |= {"wins", "draws", "position_bonus", "pixel_bonus"}
_NOT_MEASURES = ("TimeLimit.truncated", "action_mask", "action_masks")
_NUMBERS = (int, float, np.integer, np.floating, np.bool_)


def numbers_in(info: Any) -> dict[str, float]:
    """True and false count as 1 and 0. What is not finite counts as missing."""
    found: dict[str, float] = {}
    for key, value in info.items() if isinstance(info, dict) else ():
        if isinstance(value, np.ndarray) and value.size == 1:
            value = value.flat[0]
        if isinstance(value, _NUMBERS) and (name := _name_for(key)):
            if isinstance(value, int) and value.bit_length() > 1000:  # too large for a float
                continue
            if math.isfinite(number := float(value)) and len(found) < limits.INFO_METRICS:
                found[name] = number
    return found


@functools.lru_cache(maxsize=1024)
def _name_for(key: Any) -> str:
    if not isinstance(key, str) or key in _NOT_MEASURES or not key.isprintable():
        return ""
    name = key.strip()[: limits.INFO_NAME_LENGTH]
    plain = name.lstrip("' ").casefold()  # as a log's reader compares headings
    return f"info_{name}" if plain in _TAKEN or plain.startswith(("score_", "info_")) else name
