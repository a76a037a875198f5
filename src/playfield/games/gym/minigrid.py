"""MiniGrid's pictures hold codes, not brightness."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX
from minigrid.wrappers import FullyObsWrapper

_STATES = 4  # of a door, or the four directions of the agent
_ALWAYS_SHOWN = ("agent", "goal", "wall", "empty")
_SAMPLED_MAPS = 16


def declare_codes(env: Any) -> Any:
    """Say that each cell is three categories: the object, its colour and its state."""
    parts = dict(env.observation_space.spaces)
    counts = (len(OBJECT_TO_IDX), len(COLOR_TO_IDX), _STATES)
    parts["image"] = spaces.MultiDiscrete(np.broadcast_to(counts, parts["image"].shape), np.uint8)
    env.observation_space = spaces.Dict(parts)
    return env


class WholeMap(gymnasium.ObservationWrapper[Any, Any, Any]):
    """The whole map, with a plane for each kind of object in the task, and no colours.

    The direction stays: the planes do not show it, and the moves depend on it.
    """

    def __init__(self, env: Any) -> None:
        super().__init__(FullyObsWrapper(env))
        maps = [self.env.reset(seed=seed)[0]["image"][..., 0] for seed in range(_SAMPLED_MAPS)]
        shown = [OBJECT_TO_IDX[kind] for kind in _ALWAYS_SHOWN]
        self._kinds = np.array(shown + sorted(set(np.unique(maps)) - set(shown)))
        planes = spaces.Box(0, 1, (*maps[0].shape, len(self._kinds)), np.uint8)
        self.observation_space = spaces.Dict(direction=spaces.Discrete(4), image=planes)

    def observation(self, observation: Any) -> Any:
        planes = observation["image"][..., :1] == self._kinds
        return {"direction": observation["direction"], "image": planes.astype(np.uint8)}
