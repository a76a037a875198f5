"""Games with goals, as Gymnasium-Robotics lays them out: the observation has `achieved_goal` and
`desired_goal`, and `compute_reward(achieved_goal, desired_goal, info)` gives a step's reward."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from playfield.core.errors import GameError
from playfield.core.game import GameSpec
from playfield.core.spaces import filler
from playfield.games.config import GameConfig
from playfield.games.gym import dialects
from playfield.games.gym.making import make_environment
from playfield.games.gym.results import blame
from playfield.games.gym.wrappers import layers_of

ACHIEVED, DESIRED = "achieved_goal", "desired_goal"


def _compute_reward(env: Any) -> Callable[..., Any] | None:
    found = (getattr(layer, "compute_reward", None) for layer in layers_of(env))
    return next(filter(callable, found), None)


def has_goals(env: Any, spec: GameSpec) -> bool:
    """False too if `compute_reward` needs something from `info`, which is not stored."""
    achieved, desired = spec.parts.get(ACHIEVED), spec.parts.get(DESIRED)
    compute = _compute_reward(env)
    if achieved is None or desired is None or achieved.shape != desired.shape or not compute:
        return False
    with suppress(Exception):
        return np.size(compute(filler(achieved), filler(desired), {})) == len(spec.objectives) == 1
    return False


class GoalRewards:
    """`compute_reward`, of a copy of the game that is never played."""

    def __init__(self, game_config: GameConfig) -> None:
        try:
            self._env = make_environment(game_config)
            dialects.Environment(self._env).reset(0)
        except Exception as error:
            raise blame(error, None) from error
        self._compute: Any = _compute_reward(self._env)
        self._takes_batches = True

    def __call__(self, achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
        """[n], from goals [n, ...]."""
        try:
            rewards = self._of_batch(achieved, desired) if self._takes_batches else None
            if rewards is None:
                self._takes_batches = False
                rewards = self._one_by_one(achieved, desired)
        except Exception as error:
            raise blame(error, None) from error
        if not np.isfinite(rewards).all():
            raise GameError("its compute_reward gave NaN or infinity.")
        return rewards

    def _of_batch(self, achieved: np.ndarray, desired: np.ndarray) -> np.ndarray | None:
        """None if the function was written for one goal at a time."""
        with suppress(Exception):
            infos = np.full(len(achieved), {})
            rewards = np.asarray(self._compute(achieved, desired, infos), float).reshape(len(infos))
            if np.allclose(rewards[-2:], self._one_by_one(achieved[-2:], desired[-2:])):
                return rewards
        return None

    def _one_by_one(self, achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
        each = [self._compute(*pair, {}) for pair in zip(achieved, desired, strict=True)]
        return np.array(each, float).reshape(len(each))

    def close(self) -> None:
        dialects.close(self._env)
