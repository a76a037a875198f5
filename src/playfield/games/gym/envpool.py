"""One copy of an EnvPool game, such as Procgen's, as an ordinary environment."""

from functools import partial
from typing import Any

import numpy as np

from playfield.core.errors import BadInputError, did_you_mean, missing_extra
from playfield.core.spaces import join, learnable, split

_FETCH_TOLERANCE = 0.05


def _fetch_reward(achieved: np.ndarray, desired: np.ndarray, info: Any, dense: bool) -> Any:
    distance = np.linalg.norm(achieved - desired, axis=-1)
    return -distance if dense else -1.0 * (distance > _FETCH_TOLERANCE)


class EnvPoolCopy:
    """EnvPool takes a seed only when it is built, so each game gets a new pool of one.

    That costs a few milliseconds a game, and lets a run resume exactly, by replay.
    """

    def __init__(self, task: str, arguments: dict[str, Any], render: bool) -> None:
        try:
            import envpool
        except ImportError as error:
            raise missing_extra(f"envpool:{task}", "envpool") from error
        if task not in envpool.list_all_envs():
            close = did_you_mean(task, envpool.list_all_envs())
            raise BadInputError(f"EnvPool has no game '{task}'.{close}")
        self._make, self._task = envpool.make_gymnasium, task
        self._options = {**arguments, "num_envs": 1, "num_threads": 1}
        if render:
            self._options["render_mode"] = "rgb_array"
        try:
            self._pool = self._make(task, **self._options)
        except ImportError as error:
            raise BadInputError(
                f"EnvPool cannot load {task}: {error}. Procgen needs Qt 5 "
                "(on Debian: apt install libqt5gui5)."
            ) from error
        self.observation_space = learnable(self._pool.observation_space, [])
        self.action_space = learnable(self._pool.action_space, None)
        if task.startswith("Fetch"):  # these have goals, but no method of their own
            self.compute_reward = partial(_fetch_reward, dense="Dense" in task)

    def reset(self, *, seed: int) -> tuple[Any, dict[str, Any]]:
        self._pool.close()
        self._pool = self._make(self._task, **self._options, seed=seed % 2**31)
        return self._single(self._pool.reset()[0]), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        obs, reward, terminated, truncated, info = self._pool.step(np.array([action]))
        kept = {"is_success": info["is_success"][0]} if "is_success" in info else {}
        return self._single(obs), reward[0], terminated[0], truncated[0], kept

    def render(self) -> Any:
        return self._pool.render()[0]

    def close(self) -> None:
        self._pool.close()

    def _single(self, batch: Any) -> Any:
        space = self.observation_space
        return join(space, (leaf[0] for leaf in split(space, batch)))
