"""What a Gymnasium-like environment is, and which source plays it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from playfield.core.game import Game, GameSpec
from playfield.core.spaces import learnable
from playfield.games.gym.copies import Copies
from playfield.games.gym.dialects import Environment
from playfield.games.gym.making import make_environment
from playfield.games.gym.results import blame
from playfield.games.gym.vector import Vector, is_vector, masks_of, resets_singly
from playfield.games.recipe import Order, Probe, Recipe
from playfield.games.source import Marker
from playfield.games.zoo import source as zoo

_TIMED_STEPS = 20
_COPY_BYTES = {"mujoco": 2_000_000, "dm_control": 5_000_000, "procgen": 2_000_000}
_ACTION_NAMES = {
    "Acrobot": "LEFT NOOP RIGHT",
    "CartPole": "LEFT RIGHT",
    "CliffWalking": "UP RIGHT DOWN LEFT",
    "FrozenLake": "LEFT DOWN RIGHT UP",
    "LunarLander": "NOOP LEFT UP RIGHT",
    "MountainCar": "LEFT NOOP RIGHT",
}
_USUAL_COPY_BYTES = 100_000


@contextmanager
def _sample(recipe: Recipe) -> Iterator[Environment]:
    try:
        env = Environment(make_environment(recipe))
        try:
            yield env
        finally:
            env.close()
    except (Exception, SystemExit) as error:
        raise blame(error, 0) from error


def describe(recipe: Recipe) -> Probe:
    with _sample(recipe) as sample:
        env, dropped = sample.env, list[str]()
        if hasattr(env, "possible_agents"):
            return zoo.describe(recipe.game.name, env)
        prefix = "single_" if is_vector(env) else ""
        actions = learnable(getattr(env, f"{prefix}action_space"), None)
        pad = getattr(sample.core, "buttons", ())
        on_a_pad = isinstance(actions, gymnasium.spaces.MultiBinary) and isinstance(
            pad, list | tuple
        )
        spec = GameSpec(
            name=recipe.game.name,
            observation_space=learnable(getattr(env, f"{prefix}observation_space"), dropped),
            action_space=actions,
            objectives=_objectives(sample.core),
            action_names=tuple(_ACTION_NAMES.get(recipe.game.name.split("-")[0], "").split()),
            buttons=tuple(map(str, pad)) if on_a_pad and actions.shape == (len(pad),) else (),
            steps_per_second=float(getattr(env, "metadata", {}).get("render_fps") or 30),
        )
        if is_vector(env):
            spec = replace(
                spec, copies=env.num_envs, independent=False, early_reset=resets_singly(env)
            )
    if recipe.game.family == "gymnasium":
        spec = replace(spec, max_steps=gymnasium.spec(spec.name).max_episode_steps or 0)
    copy_bytes = _COPY_BYTES.get(recipe.game.group, _USUAL_COPY_BYTES)
    return Probe(spec=spec, dropped=tuple(dropped), copy_bytes=copy_bytes)


def _objectives(env: Any) -> tuple[str, ...]:
    """A game with several rewards declares `reward_space`, as MO-Gymnasium's do."""
    count = int(np.prod(getattr(getattr(env, "reward_space", None), "shape", ())))
    if count == 1:
        return ("reward",)
    return tuple(map(str, getattr(env, "objectives", [f"objective_{i}" for i in range(count)])))


def try_out(recipe: Recipe, probe: Probe) -> Probe:
    spec = probe.spec
    with _sample(recipe) as env:
        if spec.seats > 1:
            return zoo.try_out(env.env, probe)
        obs, info = env.reset(0)
        if not spec.independent:
            return replace(probe, spec=replace(spec, masked=masks_of(obs, info) is not None))
        masked = env.mask(obs, info) is not None and spec.actions.choices > 0
        spec = replace(spec, masked=masked, extras={"lives": np.int64} if "lives" in info else {})
        # The user's own games go to workers whatever they cost.
        seconds = 0.0 if recipe.game.family == "user" else _step_seconds(env)
    return replace(probe, spec=spec, step_seconds=seconds)


def _step_seconds(env: Environment) -> float:
    times = []
    for _ in range(_TIMED_STEPS):
        action = env.env.action_space.sample()
        start = time.perf_counter()
        _, _, terminated, truncated, _ = env.step(action)
        times.append(time.perf_counter() - start)
        if terminated or truncated:
            break
    return float(np.median(times))


def make(order: Order, marker: Marker) -> Game:
    if order.spec.seats > 1:
        return zoo.ZooCopies(order, marker)
    return (Copies if order.spec.independent else Vector)(order, marker)
