"""Checking what an environment returns, and writing it into a Step."""

from typing import Any

import numpy as np

from playfield.core import usercode
from playfield.core.errors import GameError, PlayfieldError
from playfield.core.game import GameSpec, Step
from playfield.core.spaces import ROOT, split

# By a float's bytes, the size up to which it holds every whole number.
_EXACT_UP_TO = {2: 2.0**11, 4: 2.0**24, 8: 2.0**53}


def blame(error: BaseException, copy: int | None) -> PlayfieldError:
    """What to raise for an exception that came out of an environment."""
    if isinstance(error, GameError):
        return GameError(str(error.cause), copy, error.trace)
    if isinstance(error, PlayfieldError):
        return error
    if isinstance(error, SystemExit):
        return GameError(f"it exited with code {error.code}.", copy)
    return GameError(f"it raised {error!r}.", copy, usercode.user_traceback(error))


def write_observation(now: Step, spec: GameSpec, copy: int, obs: Any, seat: int = 0) -> None:
    if len(now.obs) == 1 and spec.parts.get(ROOT) is spec.observation_space:
        array = now.obs[ROOT]
        if (type(obs) is int and array.ndim == 2 and array.dtype == np.int64) or (
            type(obs) is np.ndarray and obs.dtype == array.dtype and obs.shape == array.shape[2:]
        ):
            array[copy, seat] = obs
        else:
            write(array, copy, obs, f"observation '{ROOT}'", seat)
        return
    try:
        values = split(spec.observation_space, obs)
    except (KeyError, IndexError, TypeError, ValueError):
        raise GameError(f"its observation is not laid out as {spec.observation_space}.") from None
    for (name, array), value in zip(now.obs.items(), values, strict=True):
        write(array, copy, value, f"observation '{name}'", seat)


def write_mask(now: Step, copy: int, mask: Any) -> None:
    """A mask that is flat, or has a row for each part of the action."""
    if now.legal is not None:
        if isinstance(mask, tuple | list | np.ndarray) and np.iterable(mask) and len(mask):
            mask = np.concatenate([np.ravel(part) for part in mask])
        counts = np.zeros((1, *now.legal.shape[1:]), np.uint64)
        write(counts, 0, mask, "action mask")
        now.legal[copy] = counts[0]


def write(array: np.ndarray, copy: int, value: Any, what: str, seat: int = 0) -> None:
    """`array[copy, seat] = value`, but with no broadcasting or casting to hide a wrong one."""
    try:
        given = np.asarray(value)
    except ValueError:
        given = np.array(None)
    if given.shape != array.shape[2:] and given.dtype.kind in "biuf":
        if not given.size == array[copy, 0].size == 1:
            raise GameError(f"its {what} has shape {given.shape}, not {array.shape[2:]}.")
        given = given.reshape(array.shape[2:])
    array[copy, seat] = given if given.dtype == array.dtype else cast(given, array.dtype, what)


def cast(given: np.ndarray, dtype: np.dtype, what: str) -> np.ndarray:
    """`given`, ready to be stored as `dtype`. No value may change, but for a float's last bits."""
    kind = given.dtype.kind
    if kind not in "biuf":
        raise GameError(f"its {what} is not made of numbers: {repr(given.tolist())[:80]}.")
    if kind == "b" or given.dtype == dtype:
        return given
    if dtype.kind == "f":
        exact = _EXACT_UP_TO.get(dtype.itemsize, np.inf)
        wide = given if given.itemsize == 8 and kind == "f" else given.astype(float)
        if np.vdot(wide, wide) < exact * exact:  # the quickest way to see that none is large
            return given
    elif kind != "f":
        stored = given.astype(dtype)
        if stored.astype(given.dtype).tobytes() == given.tobytes() and (
            kind == dtype.kind or not np.count_nonzero(stored != given)
        ):
            return stored
    with np.errstate(all="ignore"):
        stored = given.astype(dtype)
        changed = stored != given
        if dtype.kind == "f":  # counts and times are exact; other floats are measurements anyway
            counted = (given % 1 == 0) & (abs(given) < _EXACT_UP_TO[8])
            changed &= counted | (np.isinf(stored) & np.isfinite(given))
    if changed.any():
        raise GameError(
            f"its {what} held {given[changed][0]}, which its space's {dtype} cannot hold. "
            "Declare a dtype and bounds that fit the values."
        )
    return stored


def image_of(drawn: Any, now: Step, spec: GameSpec, copy: int) -> np.ndarray:
    """What the environment drew, or failing that, the picture in its observation."""
    if (image := as_image(drawn)) is None:
        from playfield.games.transforms.images import find_images  # numba is slow to load

        for name, found in find_images(spec.parts).items():
            image = _as_rgb(found.standard(now.obs[name][copy, :1])[0])
            break
        else:
            raise GameError(
                "it draws no picture. Let it take render_mode='rgb_array', and return an RGB "
                "array from render()."
            )
    return image


def as_image(drawn: Any) -> np.ndarray | None:
    """uint8 [height, width, 3] from an array, a PIL image or a pygame Surface; otherwise None."""
    if hasattr(drawn, "get_view"):
        import pygame

        drawn = pygame.surfarray.array3d(drawn).swapaxes(0, 1)
    try:
        image = np.asarray(drawn)
    except ValueError:
        return None
    if image.dtype.kind not in "biuf" or not 2 <= image.ndim <= 4 or not image.size:
        return None
    image = np.atleast_3d(image[-1] if image.ndim == 4 else image)  # the latest of a list
    if len(image) in (1, 3, 4) and image.shape[2] > 4:
        image = image.transpose(1, 2, 0)
    if image.dtype != np.uint8:
        image = np.nan_to_num(image)
        # Floats run from 0 to 1, give or take a rounding error, unless they are plainly larger.
        scale = 255.0 if image.dtype.kind in "bf" and image.max() < 1.5 else 1.0
        image = (image * scale).round().clip(0, 255).astype(np.uint8)
    return _as_rgb(image)


def _as_rgb(image: np.ndarray) -> np.ndarray:
    return image[..., :3] if image.shape[2] >= 3 else image[..., [0, 0, 0]]
