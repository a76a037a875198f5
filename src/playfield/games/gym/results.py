"""Checking what an environment returns, and writing it into a Step."""

from typing import Any

import numpy as np

from playfield.core import usercode
from playfield.core.errors import GameError, PlayfieldError
from playfield.core.game import GameSpec, Step
from playfield.core.spaces import split


def blame(error: BaseException, copy: int | None) -> PlayfieldError:
    """What to raise for an exception that came out of an environment."""
    if isinstance(error, GameError):
        return GameError(error.cause, copy, error.trace)
    if isinstance(error, PlayfieldError):
        return error
    if isinstance(error, SystemExit):
        return GameError(f"it exited with code {error.code}.", copy)
    return GameError(f"it raised {error!r}.", copy, usercode.user_traceback(error))


def write_observation(now: Step, spec: GameSpec, copy: int, obs: Any, seat: int = 0) -> None:
    try:
        values = split(spec.observation_space, obs)
    except (KeyError, IndexError, TypeError, ValueError):
        raise GameError(f"its observation is not laid out as {spec.observation_space}.") from None
    for (name, array), value in zip(now.obs.items(), values, strict=True):
        write(array, copy, value, f"observation '{name}'", seat)


def write_mask(now: Step, copy: int, mask: Any, seat: int = 0) -> None:
    if now.legal is not None:
        if isinstance(mask, tuple):  # Gymnasium's way for MultiDiscrete
            mask = np.concatenate([np.ravel(part) for part in mask])
        write(now.legal, copy, mask, "action mask", seat)


def write(array: np.ndarray, copy: int, value: Any, what: str, seat: int = 0) -> None:
    """`array[copy, seat] = value`, but with no broadcasting to hide a wrong shape."""
    try:
        given = np.asarray(value)
    except ValueError:
        given = np.array(None)
    if given.dtype.kind not in "biuf":
        raise GameError(f"its {what} is not made of numbers: {repr(value)[:80]}.")
    if given.shape != array.shape[2:]:
        if not given.size == array[copy, 0].size == 1:
            raise GameError(f"its {what} has shape {given.shape}, not {array.shape[2:]}.")
        given = given.reshape(array.shape[2:])
    if given.dtype.kind == "f" != array.dtype.kind and (given % 1 != 0).any():
        raise GameError(f"its {what} held NaN or fractions, but its space is of {array.dtype}.")
    array[copy, seat] = given


def picture_of(drawn: np.ndarray | None, now: Step, spec: GameSpec, copy: int) -> np.ndarray:
    """What the environment drew, or failing that, the picture in its observation."""
    if drawn is None:
        from playfield.games.transforms.pictures import find_pictures  # numba is slow to load

        for name, found in find_pictures(spec.parts).items():
            drawn = found.standard(now.obs[name][copy, :1])[0]
            break
        else:
            raise GameError(
                "it draws no picture. Let it take render_mode='rgb_array', and return an RGB "
                "array from render()."
            )
    drawn = np.atleast_3d(drawn)
    return np.asarray(drawn[..., :3] if drawn.shape[2] >= 3 else drawn[..., [0, 0, 0]], np.uint8)
