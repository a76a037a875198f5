"""Looking through an environment's wrappers, in whatever order they were put on."""

import inspect
import math
import sys
from numbers import Real
from typing import Any

from playfield.core import limits

_TIME_LIMIT = "_max_episode_steps"  # of Gymnasium's TimeLimit, and the old Gym's
_USUAL_LIMIT_NAMES = ("max_episode_steps", "max_steps", "max_cycles")
_USUAL_SPEED = 30.0


def own_attribute(layer: Any, name: str) -> Any:
    """Old wrappers pass unknown names on to what they wrap. This does not, and runs no property."""
    return inspect.getattr_static(layer, name, None)


def layers_of(env: Any) -> list[Any]:
    """The outermost wrapper first, and the game itself last."""
    layers, core = [env], getattr(env, "unwrapped", None)
    while layers[-1] is not core:
        inner = (own_attribute(layers[-1], name) for name in ("env", "aec_env"))
        found = next((layer for layer in inner if hasattr(layer, "step")), core)
        if found is None or any(found is layer for layer in layers):
            break
        layers.append(found)
    return layers


def metadata_of(env: Any) -> dict[str, Any]:
    metadata = getattr(env, "metadata", None)
    return metadata if isinstance(metadata, dict) else {}


def _positive(value: Any) -> float:
    return float(value) if isinstance(value, Real) and 0 < float(value) < math.inf else 0.0


def time_limit(env: Any) -> int:
    """The steps after which the environment says that it cuts a game off, or 0."""
    layers = layers_of(env)
    if found := [limit for x in layers if (limit := _positive(own_attribute(x, _TIME_LIMIT)))]:
        return int(min(found))
    # These names are only a custom, so they count only where the game would be cut short otherwise.
    guess = max(_positive(own_attribute(x, name)) for x in layers for name in _USUAL_LIMIT_NAMES)
    if hasattr(env, "agent_iter"):  # in turns, a cycle is a step for each agent
        guess *= len(env.possible_agents)
    return int(guess) if limits.EVALUATION_STEPS < guess < sys.maxsize else 0


def lift_time_limit(env: Any) -> None:
    for layer in layers_of(env)[:-1]:
        if own_attribute(layer, _TIME_LIMIT):
            setattr(layer, _TIME_LIMIT, sys.maxsize)


def steps_per_second(env: Any) -> float:
    metadata = metadata_of(env)
    rate = _positive(metadata.get("render_fps", metadata.get("video.frames_per_second")))
    if rate and type(layers_of(env)[-1]).__module__ == "shimmy.dm_control_compatibility":
        return 1000 / rate  # it gives the milliseconds of a step
    return rate or _USUAL_SPEED
