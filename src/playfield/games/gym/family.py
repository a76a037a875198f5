"""What a Gymnasium-like environment is, and which source plays it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from playfield.core.game import Game, GameSpec
from playfield.core.spaces import learnable
from playfield.games.config import BuildArgs, GameConfig, GameInfo
from playfield.games.gym import dialects
from playfield.games.gym.copies import Copies
from playfield.games.gym.goals import has_goals
from playfield.games.gym.making import make_environment
from playfield.games.gym.results import blame
from playfield.games.gym.trial import Trial, trial_spec
from playfield.games.gym.vector import Vector, is_vector, resets_singly
from playfield.games.gym.wrappers import metadata_of, steps_per_second, time_limit
from playfield.games.source import Heartbeat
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
_DOOM_ENGINE_BYTES = 40_000_000


def examine(game_config: GameConfig) -> Iterator[GameInfo]:
    """All from one environment, as some games cannot be made again once one has been closed."""
    try:
        env = make_environment(game_config)
        try:
            yield (game_info := _describe(game_config, env))
            order = BuildArgs(game_config=game_config, spec=trial_spec(game_config, game_info.spec))
            trial = Trial(game_config, game_info, _source_class(order)(order, Heartbeat(), env))
            yield trial.reset()
            yield replace(trial.play(), has_goals=(goals := has_goals(env, game_info.spec)))
            yield replace(trial.play_on(), has_goals=goals)
        finally:
            dialects.close(env)
    except (Exception, SystemExit) as error:
        raise blame(error, 0) from error


def _describe(game_config: GameConfig, env: Any) -> GameInfo:
    game_info = (zoo.describe if hasattr(env, "possible_agents") else _describe_gym)(
        game_config, env
    )
    spec = replace(game_info.spec, steps_per_second=steps_per_second(env))
    if game_config.game.family == "gymnasium":
        spec = replace(spec, max_steps=gymnasium.spec(spec.name).max_episode_steps or 0)
    elif not (game_config.rules.max_steps and spec.independent):
        spec = replace(spec, max_steps=time_limit(env), applies_own_limit=True)
    modes = metadata_of(env).get("render_modes", metadata_of(env).get("render.modes"))
    declared = tuple(map(str, modes)) if isinstance(modes, list | tuple | set) else ()
    return replace(game_info, spec=spec, render_modes=declared)


def _describe_gym(game_config: GameConfig, env: Any) -> GameInfo:
    core, dropped = getattr(env, "unwrapped", env), list[str]()
    prefix = "single_" if is_vector(env) else ""
    actions = learnable(getattr(env, f"{prefix}action_space"), None)
    pad = getattr(core, "buttons", ())
    on_a_pad = isinstance(actions, gymnasium.spaces.MultiBinary) and isinstance(pad, list | tuple)
    spec = GameSpec(
        name=game_config.game.name,
        observation_space=learnable(getattr(env, f"{prefix}observation_space"), dropped),
        action_space=actions,
        objectives=_objectives(core),
        action_names=tuple(_ACTION_NAMES.get(game_config.game.name.split("-")[0], "").split()),
        buttons=tuple(map(str, pad)) if on_a_pad and actions.shape == (len(pad),) else (),
    )
    if is_vector(env):
        spec = replace(spec, copies=env.num_envs, independent=False, early_reset=resets_singly(env))
    copy_bytes = _COPY_BYTES.get(game_config.game.group, _USUAL_COPY_BYTES)
    if type(core).__module__.startswith("vizdoom."):
        copy_bytes = _DOOM_ENGINE_BYTES
    return GameInfo(spec=spec, dropped=tuple(dropped), copy_bytes=copy_bytes)


def _objectives(env: Any) -> tuple[str, ...]:
    """A game with several rewards declares `reward_space`, as MO-Gymnasium's do."""
    count = int(np.prod(getattr(getattr(env, "reward_space", None), "shape", ())))
    if count == 1:
        return ("reward",)
    return tuple(map(str, getattr(env, "objectives", [f"objective_{i}" for i in range(count)])))


def _source_class(order: BuildArgs) -> type[Copies] | type[Vector]:
    if order.spec.seats > 1:
        return zoo.ZooCopies
    return Copies if order.spec.independent else Vector


def make(order: BuildArgs, heartbeat: Heartbeat) -> Game:
    return _source_class(order)(order, heartbeat)
