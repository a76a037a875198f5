"""What a Gymnasium-like environment is, and which source plays it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from playfield.core.game import Game, GameSpec
from playfield.core.spaces import learnable
from playfield.games.gym import dialects
from playfield.games.gym.copies import Copies
from playfield.games.gym.making import make_environment
from playfield.games.gym.results import blame
from playfield.games.gym.trial import Trial, trial_spec
from playfield.games.gym.vector import Vector, is_vector, resets_singly
from playfield.games.gym.wrappers import steps_per_second, time_limit
from playfield.games.recipe import Order, Probe, Recipe
from playfield.games.source import Marker
from playfield.games.zoo import source as zoo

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


def examine(recipe: Recipe) -> Iterator[Probe]:
    """All from one environment, as some games cannot be made again once one has been closed."""
    try:
        env = make_environment(recipe)
        try:
            yield (probe := _describe(recipe, env))
            order = Order(recipe=recipe, spec=trial_spec(recipe, probe.spec))
            trial = Trial(recipe, probe, _source_class(order)(order, Marker(), env))
            yield trial.reset()
            yield trial.play()
        finally:
            dialects.close(env)
    except (Exception, SystemExit) as error:
        raise blame(error, 0) from error


def _describe(recipe: Recipe, env: Any) -> Probe:
    probe = (zoo.describe if hasattr(env, "possible_agents") else _describe_gym)(recipe, env)
    spec = replace(probe.spec, steps_per_second=steps_per_second(env))
    if recipe.game.family == "gymnasium":
        spec = replace(spec, max_steps=gymnasium.spec(spec.name).max_episode_steps or 0)
    elif not (recipe.rules.max_steps and spec.independent):
        spec = replace(spec, max_steps=time_limit(env), applies_own_limit=True)
    return replace(probe, spec=spec)


def _describe_gym(recipe: Recipe, env: Any) -> Probe:
    core, dropped = getattr(env, "unwrapped", env), list[str]()
    prefix = "single_" if is_vector(env) else ""
    actions = learnable(getattr(env, f"{prefix}action_space"), None)
    pad = getattr(core, "buttons", ())
    on_a_pad = isinstance(actions, gymnasium.spaces.MultiBinary) and isinstance(pad, list | tuple)
    spec = GameSpec(
        name=recipe.game.name,
        observation_space=learnable(getattr(env, f"{prefix}observation_space"), dropped),
        action_space=actions,
        objectives=_objectives(core),
        action_names=tuple(_ACTION_NAMES.get(recipe.game.name.split("-")[0], "").split()),
        buttons=tuple(map(str, pad)) if on_a_pad and actions.shape == (len(pad),) else (),
    )
    if is_vector(env):
        spec = replace(spec, copies=env.num_envs, independent=False, early_reset=resets_singly(env))
    copy_bytes = _COPY_BYTES.get(recipe.game.group, _USUAL_COPY_BYTES)
    return Probe(spec=spec, dropped=tuple(dropped), copy_bytes=copy_bytes)


def _objectives(env: Any) -> tuple[str, ...]:
    """A game with several rewards declares `reward_space`, as MO-Gymnasium's do."""
    count = int(np.prod(getattr(getattr(env, "reward_space", None), "shape", ())))
    if count == 1:
        return ("reward",)
    return tuple(map(str, getattr(env, "objectives", [f"objective_{i}" for i in range(count)])))


def _source_class(order: Order) -> type[Copies] | type[Vector]:
    if order.spec.seats > 1:
        return zoo.ZooCopies
    return Copies if order.spec.independent else Vector


def make(order: Order, marker: Marker) -> Game:
    return _source_class(order)(order, marker)
