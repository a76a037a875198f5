"""Building one environment from its config."""

import functools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import gymnasium

from playfield.core import usercode
from playfield.core.errors import BadInputError, missing_extra
from playfield.games.config import GameConfig, GameName
from playfield.games.gym.dialects import accepts, accepts_any
from playfield.games.gym.generators import seeded_globals
from playfield.games.gym.packages import register
from playfield.games.gym.quirks import adapt
from playfield.games.gym.registrations import registered_factory
from playfield.games.gym.wrappers import lift_time_limit
from playfield.games.zoo import catalogue

_EXTRAS = {"box2d": "box2d", "mujoco": "mujoco"}


def make_environment(game_config: GameConfig, render: str = "", seed: int = 0) -> Any:
    """`seed` is for a constructor that draws from the global generators."""
    game, arguments = game_config.game, dict(game_config.rules.arg)
    if game.group != "minigrid":
        game_config.observation("default")
    if game.family == "envpool":
        from playfield.games.gym.envpool import EnvPoolCopy

        return EnvPoolCopy(game.name.removeprefix("envpool:"), arguments, bool(render))
    drawing = {"render_mode": render} | arguments if render else arguments
    if game.family == "gymnasium":
        return _registered(game_config, drawing)
    if game.family == "pettingzoo":
        return _construct(catalogue.maker(game.name), drawing, game.name)
    factory = own_factory(game)
    if accepts(factory, "render_mode") or (render and _passes_on_render_mode(factory)):
        arguments = drawing
    with seeded_globals(seed):
        make = functools.partial(_construct, factory, arguments, game.name)
        env = game.registrations.making(make) if game.registrations else make()
    if game_config.rules.max_steps:  # EpisodeStats applies it, so that it can lengthen a game too
        lift_time_limit(env)
    adapt(env)
    return env


def own_factory(game: GameName) -> Any:
    """What makes one of the user's own games. None for any other."""
    if game.family != "user" or game.factory is not None:
        return game.factory
    source, _, target = game.name.rpartition(":")
    with seeded_globals(0):  # so that what the file draws as it loads is the same in each worker
        if target.isidentifier():
            return usercode.load(game.name)
        usercode.import_module(source)
    if target not in gymnasium.registry:
        raise BadInputError(f"Importing {source} did not register {target}. Check the id.")
    return registered_factory(gymnasium.registry[target])


def _passes_on_render_mode(factory: Any) -> bool:
    """Through its `**options`, to `gymnasium.make` or to a base class."""
    if getattr(factory, "func", None) in (gymnasium.make, gymnasium.make_vec):
        return True
    for kind in factory.__mro__ if isinstance(factory, type) else ():
        if accepts(kind, "render_mode") or not accepts_any(kind):
            return accepts(kind, "render_mode")
    return False


def _registered(game_config: GameConfig, arguments: dict[str, Any]) -> Any:
    name, group = game_config.game.name, game_config.game.group
    # EpisodeStats applies the time limit, so that --game.max-steps can lengthen it too.
    try:
        register(name)  # a worker has yet to import the package that has it
        spec = replace(gymnasium.registry[name], order_enforce=False, disable_env_checker=True)
        factory = functools.partial(gymnasium.make, spec, -1)
        with warnings.catch_warnings(action="ignore"), _quiet_mujoco(group):
            env = _construct(factory, arguments, name)
    except gymnasium.error.DependencyNotInstalled as error:
        raise missing_extra(name, _EXTRAS.get(group, "classic")) from error
    except (ImportError, AttributeError) as error:
        if "render_mode" in arguments and group in ("mujoco", "dm_control"):
            raise BadInputError(
                f"MuJoCo found no OpenGL to draw {name} with ({error}). With no display it needs "
                "OSMesa (on Debian: apt install libosmesa6), or MUJOCO_GL=egl."
            ) from error
        raise
    except (AssertionError, ValueError, TypeError, KeyError, OSError) as error:
        if game_config.rules.arg:
            raise BadInputError(f"{name} refused its --game.arg: {error!r}") from None
        raise
    if group == "minigrid":
        from playfield.games.gym.minigrid import WholeMap, declare_codes, observe_quickly

        observe_quickly(env.unwrapped)
        return (
            WholeMap(env)
            if game_config.observation("state", "map") == "map"
            else declare_codes(env)
        )
    return env


@contextmanager
def _quiet_mujoco(group: str) -> Iterator[None]:
    """It warns about Gymnasium's own models at every copy, and in a file that it leaves behind."""
    mujoco = import_module("mujoco") if group == "mujoco" and find_spec("mujoco") else None
    if mujoco is None or mujoco.get_mju_user_warning():
        yield
        return
    mujoco.set_mju_user_warning(lambda _: None)
    try:
        yield
    finally:
        mujoco.set_mju_user_warning(None)


def _construct(factory: Any, arguments: dict[str, Any], name: str) -> Any:
    try:
        env = factory(**arguments)
    except TypeError as error:
        if any(f"keyword argument '{key}'" in str(error) for key in arguments):
            raise BadInputError(f"{name} does not take that --game.arg: {error}") from None
        if "required" in str(error) and error.__traceback__ and not error.__traceback__.tb_next:
            raise BadInputError(f"{error}. Give each as --game.arg KEY=VALUE.") from None
        raise
    needs = ("reset", "step", "observation_space", "action_space")
    if missing := [attribute for attribute in needs if not hasattr(env, attribute)]:
        raise BadInputError(
            f"{name} gave a {type(env).__name__}, which has no {' or '.join(missing)}. "
            "A game is a Gymnasium environment, an old-style Gym, vector or PettingZoo one."
        )
    return env
