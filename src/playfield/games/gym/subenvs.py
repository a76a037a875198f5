"""The environments inside Gymnasium's SyncVectorEnv and AsyncVectorEnv.

Each gets what a lone environment gets: seeded generators, a checked observation and a search for
its mask, which it passes on in `info`. In an AsyncVectorEnv, this happens in the child processes.
"""

import gc
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from playfield.core.game import GameSpec, Step
from playfield.core.spaces import learnable
from playfield.games.gym.generators import Generators
from playfield.games.gym.masks import SUB_ENV_MASK, Masks
from playfield.games.gym.results import write_observation
from playfield.games.gym.wrappers import layers_of, time_limit

_ATTRIBUTE = "playfield_attach"


def attach(vector: Any, spec: GameSpec) -> int | None:
    """Returns the longest of their time limits, or None for another kind of vector environment."""
    inner = layers_of(vector)[-1]
    if not isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
        return None
    spec = replace(spec, copies=1, observation_space=learnable(inner.single_observation_space, []))
    if isinstance(inner, SyncVectorEnv):
        return max(_SubEnv(env, spec).time_limit for env in inner.envs)
    inner.set_attr(_ATTRIBUTE, _InTheChild(spec))
    return int(max(inner.call(_ATTRIBUTE)))


class _InTheChild:
    def __init__(self, spec: GameSpec) -> None:
        self._spec = spec

    def __call__(self) -> int:
        # A child calls its environment's attributes, but never hands one the environment.
        envs: list[Any] = [x for x in gc.get_objects() if issubclass(type(x), gymnasium.Env)]
        holder = next(env for env in envs if vars(env).get(_ATTRIBUTE) is self)
        return _SubEnv(holder, self._spec).time_limit


class _SubEnv:
    """Takes the place of an environment's `reset` and `step`."""

    def __init__(self, env: Any, spec: GameSpec) -> None:
        self.time_limit = time_limit(env)
        self._spec, self._scratch = spec, Step.blank(spec)
        self._generators = Generators(layers_of(env))
        self._masks = Masks(env, spec.actions) if spec.masked else None
        self._reset, self._step = env.reset, env.step
        env.reset, env.step = self.reset, self.step

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        reset = partial(self._reset, seed=seed, options=options)
        generators = self._generators
        return self._seen(generators.step(reset) if seed is None else generators.reset(seed, reset))

    def step(self, action: Any) -> Any:
        if self._generators.shared:
            return self._seen(self._generators.step(self._step, action))
        return self._seen(self._step(action))

    def _seen(self, result: Any) -> Any:
        # The vector environment would cast it without a word.
        write_observation(self._scratch, self._spec, 0, result[0])
        if self._masks is None:
            return result
        if (legal := self._masks.legal(result[0], result[-1])) is not None:
            return *result[:-1], {**result[-1], SUB_ENV_MASK: legal.astype(bool)}
        return result
