"""The user's own Gymnasium vector environment, in any of its autoreset modes."""

from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from playfield.core.errors import CannotRestoreError
from playfield.core.game import Step
from playfield.core.state import Tree
from playfield.games.gym.making import make_environment
from playfield.games.gym.results import blame, picture_of, write, write_mask, write_observation
from playfield.games.recipe import Order
from playfield.games.source import Marker, Source


def is_vector(env: Any) -> bool:
    return hasattr(env, "num_envs") and hasattr(env, "single_action_space")


def _mode(env: Any) -> AutoresetMode:
    # The attribute first: some classes share one metadata dict between all their instances.
    declared = getattr(env, "metadata", {}).get("autoreset_mode", AutoresetMode.NEXT_STEP)
    return AutoresetMode(getattr(env, "autoreset_mode", declared))


def resets_singly(env: Any) -> bool:
    """Whether the environment can restart some copies and leave the rest alone."""
    return isinstance(env, SyncVectorEnv | AsyncVectorEnv) or _mode(env) == AutoresetMode.DISABLED


def masks_of(obs: Any, info: dict[str, Any]) -> Any:
    return (
        obs["action_mask"]
        if isinstance(obs, dict) and "action_mask" in obs
        else info.get("action_mask")
    )


class Vector(Source):
    """Copies that are not active play on unseen, because a simulator cannot hold one still.

    Where the environment restarts a copy only during the next step, that step shows the copy as
    fresh and not moved, so that no learner takes it for a transition.
    """

    def __init__(self, order: Order, marker: Marker) -> None:
        super().__init__(order, marker)
        try:
            self._env = make_environment(order.recipe, order.render)
        except (Exception, SystemExit) as error:
            raise blame(error, None) from error
        self._mode = _mode(self._env)
        self._over = np.zeros(self.spec.copies, bool)
        self._awaited = np.zeros(self.spec.copies, bool)  # to restart during the next step
        self._latest: tuple[Any, dict[str, Any]] = (None, {})

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        now = self.begin_reset(which)
        self.marker.mark(0)
        try:
            if which.all() or (self.spec.early_reset and which.any()):
                self._restart(which, seeds.astype(np.uint32).tolist())
                self._awaited &= ~which
                self._over &= ~which
            elif self._mode == AutoresetMode.NEXT_STEP:
                self._awaited |= which
            now.fresh &= ~self._awaited
            now.to_act[:, 0] = ~self._awaited
            self._observe(now.fresh)
        except (Exception, SystemExit) as error:
            raise blame(error, None) from error
        return now.copy()

    def _restart(self, which: np.ndarray, seeds: list[int]) -> None:
        own_seeds = isinstance(self._env, SyncVectorEnv | AsyncVectorEnv)
        self._latest = self._env.reset(
            seed=seeds if own_seeds else seeds[int(which.argmax())],
            options=None if which.all() else {"reset_mask": which.copy()},
        )

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        now, env = self.begin_step(active & ~self._awaited), self._env
        now.fresh[:], self._awaited[:], now.to_act[:] = self._awaited, False, True
        self.marker.mark(0)
        try:
            if self._mode == AutoresetMode.DISABLED and self._over.any():
                self._restart(self._over, [0] * len(active))  # or it would refuse to step
            members = [self.spec.actions.decode(row) for row in actions[:, 0]]
            empty: Any = create_empty_array(env.single_action_space, len(members))
            obs, reward, terminated, truncated, info = env.step(
                concatenate(env.single_action_space, members, empty)
            )
            self._latest = obs, info
            now.terminated[:, 0], now.truncated[:, 0] = terminated, truncated
            ended = now.ended
            now.terminated[~now.moved], now.truncated[~now.moved] = False, False
            self._observe(now.moved | now.fresh)
            for i in np.flatnonzero(now.moved).tolist():
                write(now.reward, i, reward[i], "reward")
                if ended[i] and self._mode == AutoresetMode.SAME_STEP:
                    write_observation(now, self.spec, i, info["final_obs"][i])
            self._over = ended
        except (Exception, SystemExit) as error:
            raise blame(error, None) from error
        return now.copy()

    def _observe(self, which: np.ndarray) -> None:
        obs, info = self._latest
        if which.any():
            members = list(iterate(self._env.observation_space, obs))
            for i in np.flatnonzero(which).tolist():
                write_observation(self.now, self.spec, i, members[i])
                if self.spec.masked:
                    write_mask(self.now, i, masks_of(obs, info)[i])

    def render(self, copy: int) -> np.ndarray:
        self.marker.mark(0)
        drawn = None
        if getattr(self._env, "render_mode", None) == "rgb_array":
            drawn = self._env.render()[copy]
        return picture_of(drawn, self.now, self.spec, copy)

    def state(self) -> Tree:
        return {}

    def restore(self, state: Tree) -> None:
        raise CannotRestoreError("a vector environment cannot be put back where it was")

    def close(self) -> None:
        self._env.close()
