"""MiniGrid's pictures: they hold codes, not brightness, and are slow to make."""

from functools import lru_cache, partial
from itertools import chain
from operator import itemgetter
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX
from minigrid.core.grid import Grid
from minigrid.core.world_object import Wall
from minigrid.wrappers import FullyObsWrapper

_STATES = 4  # of a door, or the four directions of the agent
_ALWAYS_SHOWN = ("agent", "goal", "wall", "empty")
_SAMPLED_MAPS = 16
_WALL, _EMPTY, _UNSEEN = Wall(), (OBJECT_TO_IDX["empty"], 0, 0), (0, 0, 0)


def observe_quickly(env: Any) -> None:
    """MiniGrid spends nine tenths of a step on finding which cells are in view, and which of
    those are hidden. Both are still left to its own code, but the answers are remembered."""
    env.gen_obs = partial(_observation, env)


def _observation(env: Any) -> dict[str, Any]:
    grid, side = env.grid, env.agent_view_size
    x, y, *_ = env.get_view_exts()
    cells = list(_view(grid.width, grid.height, x, y, side, env.agent_dir)([*grid.grid, _WALL]))
    opaque = (
        b"" if env.see_through_walls else bytes([not (c is None or c.see_behind()) for c in cells])
    )
    cells[side // 2 * side + side - 1] = env.carrying
    codes = [
        (_EMPTY if cell is None else cell.encode()) if seen else _UNSEEN
        for cell, seen in zip(cells, _visible(side, opaque), strict=True)
    ]
    image = np.frombuffer(bytearray(chain.from_iterable(codes)), np.uint8).reshape(side, side, 3)
    return {"image": image, "direction": env.agent_dir, "mission": env.mission}


@lru_cache(maxsize=2**14)
def _view(width: int, height: int, x: int, y: int, side: int, direction: int) -> Any:
    """Picks the cells in view, column by column, from a grid's cells followed by a wall."""
    numbered = Grid(width, height)
    numbered.grid = list(range(width * height))
    view = numbered.slice(x, y, side, side)
    for _ in range(direction + 1):
        view = view.rotate_left()
    places = (view.get(i, j) for i in range(side) for j in range(side))
    return itemgetter(*(-1 if isinstance(place, Wall) else place for place in places))


@lru_cache(maxsize=2**14)
def _visible(side: int, opaque: bytes) -> bytes:
    view = Grid(side, side)
    for place in np.flatnonzero(list(opaque)).tolist():
        view.set(*divmod(place, side), _WALL)
    return bytes(view.process_vis(agent_pos=(side // 2, side - 1)).tobytes())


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
