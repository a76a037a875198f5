"""The user's own Gymnasium vector environment, in any of its autoreset modes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from playfield.core.errors import CannotRestoreError
from playfield.core.game import LastInfo, Step
from playfield.core.state import Tree
from playfield.games.config import BuildArgs
from playfield.games.gym import dialects, subenvs
from playfield.games.gym.generators import Generators
from playfield.games.gym.last_info import numbers_in
from playfield.games.gym.making import make_environment
from playfield.games.gym.masks import SUB_ENV_MASK, VectorMasks, refuse_late_mask
from playfield.games.gym.results import blame, image_of, write, write_observation
from playfield.games.gym.wrappers import layers_of, metadata_of
from playfield.games.source import Heartbeat, Source

_SEEDS = 2**31
"""Simulators keep a seed in a C int, after adding each copy's index to it."""


def is_vector(env: Any) -> bool:
    return hasattr(env, "num_envs") and hasattr(env, "single_action_space")


def _mode(env: Any) -> AutoresetMode:
    # The attribute first: some classes share one metadata dict between all their instances.
    declared = metadata_of(env).get("autoreset_mode", AutoresetMode.NEXT_STEP)
    return AutoresetMode(getattr(env, "autoreset_mode", declared))


def resets_singly(env: Any) -> bool:
    """Whether the environment can restart some copies and leave the rest alone."""
    return isinstance(env, SyncVectorEnv | AsyncVectorEnv) or _mode(env) == AutoresetMode.DISABLED


class Vector(Source):
    """Copies that are not active play on unseen, because a simulator cannot hold one still.

    Where the environment restarts a copy only during the next step, that step shows the copy as
    fresh and not moved, so that no learner takes it for a transition.
    """

    def __init__(self, order: BuildArgs, heartbeat: Heartbeat, env: Any = None) -> None:
        super().__init__(order, heartbeat)
        try:
            self._env = make_environment(order.game_config, order.render) if env is None else env
            limit = subenvs.attach(self._env, self.spec)
        except (Exception, SystemExit) as error:
            raise blame(error, None) from error
        self.time_limit = limit or 0
        self._generators = Generators(layers_of(self._env)) if limit is None else None
        self._masks = VectorMasks(self._env, self.spec.actions) if self.spec.masked else None
        self._legal = np.ones((self.spec.copies, self.spec.actions.choices), bool)
        """What each copy may really play next, seen or not."""
        self._mode = _mode(self._env)
        self._over = np.zeros(self.spec.copies, bool)
        self._awaited = np.zeros(self.spec.copies, bool)  # to restart during the next step
        self._latest: Any = None
        self._info: Any = None

    @property
    def offers_masks(self) -> bool:
        return self._masks is not None and self._masks.found

    def ignore_missing_masks(self) -> None:
        if self._masks and not self._masks.found:
            self.spec, self._masks, self.now.legal = replace(self.spec, masked=False), None, None

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        now = self.begin_reset(which)
        self.heartbeat.mark(0)
        try:
            if which.all() or (self.spec.early_reset and which.any()):
                self._restart(which, (seeds % (_SEEDS - len(seeds))).tolist())
                self._awaited &= ~which
                self._over &= ~which
            elif self._mode == AutoresetMode.NEXT_STEP:
                self._awaited |= which
            now.fresh &= ~self._awaited
            now.to_act[:, 0] = ~self._awaited
            self._observe(now.fresh)
            if now.legal is not None:
                now.legal[self._awaited] = True  # their actions are ignored
        except (Exception, SystemExit) as error:
            raise blame(error, None) from error
        return now.copy()

    def _restart(self, which: np.ndarray, seeds: list[int]) -> None:
        own_seeds = isinstance(self._env, SyncVectorEnv | AsyncVectorEnv)
        reset = partial(
            self._env.reset,
            seed=seeds if own_seeds else seeds[int(which.argmax())],
            options=None if which.all() else {"reset_mask": which.copy()},
        )
        if self._generators is None:
            self._note(which, *reset())
        elif which.all():
            self._note(which, *self._generators.reset(seeds[0], reset))
        else:
            self._note(which, *self._generators.step(reset))

    def _note(self, which: np.ndarray, obs: Any, info: Any) -> None:
        self._latest = obs
        if self._masks is None:
            refuse_late_mask(self.spec, info)
            return
        for i in np.flatnonzero(which).tolist():
            legal = self._masks.legal(obs, info, i)
            self._legal[i] = True if legal is None else legal

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        now, env = self.begin_step(active & ~self._awaited), self._env
        now.fresh[:], self._awaited[:], now.to_act[:] = self._awaited, False, True
        self.heartbeat.mark(0)
        try:
            if self._mode == AutoresetMode.DISABLED and self._over.any():
                self._restart(self._over, [0] * len(active))  # or it would refuse to step
            rows = actions[:, 0]
            if self._masks and not now.moved.all():  # the others' actions are left over from before
                rows = self.spec.actions.made_legal(self._legal, rows)
            members = [self.spec.actions.decode(row) for row in rows]
            empty: Any = create_empty_array(env.single_action_space, len(members))
            batch = concatenate(env.single_action_space, members, empty)
            obs, reward, terminated, truncated, info = (
                self._generators.step(env.step, batch) if self._generators else env.step(batch)
            )
            self._note(np.ones_like(active), obs, info)
            now.terminated[:, 0], now.truncated[:, 0] = terminated, truncated
            ended = now.ended
            now.terminated[~now.moved], now.truncated[~now.moved] = False, False
            self._observe(now.moved | now.fresh)
            for i in np.flatnonzero(now.moved).tolist():
                write(now.reward, i, reward[i], "reward")
                if ended[i] and self._mode == AutoresetMode.SAME_STEP:
                    write_observation(now, self.spec, i, info["final_obs"][i])
                    self._note_final_mask(i, info.get("final_info"))
            self._over, self._info = ended, info
        except (Exception, SystemExit) as error:
            raise blame(error, None) from error
        return now.copy()

    def _observe(self, which: np.ndarray) -> None:
        if which.any():
            members = list(iterate(self._env.observation_space, self._latest))
            for i in np.flatnonzero(which).tolist():
                write_observation(self.now, self.spec, i, members[i])
                if self.now.legal is not None:
                    self.now.legal[i] = self._legal[i]

    def _note_final_mask(self, i: int, final_info: Any) -> None:
        if self.now.legal is not None:
            known = isinstance(final_info, dict) and SUB_ENV_MASK in final_info
            self.now.legal[i] = final_info[SUB_ENV_MASK][i] if known else True

    def last_info(self, copies: np.ndarray) -> LastInfo | None:
        if not isinstance(self._info, dict) or not self._info:
            return None
        return [[numbers_in(self._info_of(i))] for i in copies.tolist()]

    def _info_of(self, i: int) -> Any:
        """An entry has a value for each copy, and the entry `_KEY` says which are real."""
        info = self._info
        if self._over[i] and self._mode == AutoresetMode.SAME_STEP:
            info = info.get("final_info")
        if not isinstance(info, dict):
            return None
        each = {k: x for k, x in info.items() if getattr(x, "shape", ()) == self._over.shape}
        return {
            key: values[i]
            for key, values in each.items()
            if str(key)[:1] != "_" and (f"_{key}" not in each or each[f"_{key}"][i])
        }

    def render(self, copy: int) -> np.ndarray:
        self.heartbeat.mark(0)
        drawn = None
        if getattr(self._env, "render_mode", None) == "rgb_array":
            drawn = self._env.render()[copy]
        return image_of(drawn, self.now, self.spec, copy)

    def state(self) -> Tree:
        return {}

    def restore(self, state: Tree) -> None:
        raise CannotRestoreError("a vector environment cannot be put back where it was")

    def close(self) -> None:
        dialects.close(self._env)
