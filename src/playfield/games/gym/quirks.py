"""What some well-known games need in order to follow their seeds and leave nothing behind."""

import contextlib
import functools
import importlib
import os
import shutil
import subprocess
import sys
import tempfile
import weakref
from pathlib import Path
from types import ModuleType
from typing import Any

from playfield.games.source import Heartbeat

_PLOTTING = ("seaborn", "matplotlib", "matplotlib.pyplot", "matplotlib.colors")
_DOOM_MEMORY = ("ViZDoomSM", "ViZDoomMQCtr", "ViZDoomMQDoom")


def adapt(env: Any) -> None:
    """However the environment was made, and whatever wraps it."""
    core = getattr(env, "unwrapped", env)
    kinds = {f"{kind.__module__}.{kind.__name__}" for kind in type(core).__mro__}
    if "minatar.gym.BaseEnv" in kinds:
        core.game.seed = functools.partial(_seed_minatar, core.game)
    elif "vizdoom.gymnasium_wrapper.base_gymnasium_env.VizdoomEnv" in kinds:
        core.reset = functools.partial(_reset_doom, core)


def import_minatar() -> None:
    """It imports plotting libraries, which take seconds in each worker, and need not until it
    draws. It registers its ids only when asked."""
    absent = [] if "matplotlib" in sys.modules else _PLOTTING
    stand_ins = {name: _imported_on_use(name) for name in absent}
    for name in absent[2:]:
        setattr(stand_ins["matplotlib"], name.partition(".")[2], stand_ins[name])
    sys.modules.update(stand_ins)
    try:
        module = importlib.import_module("minatar.gym")
    finally:
        for name in stand_ins:
            del sys.modules[name]
    module.register_envs()


def _imported_on_use(name: str) -> ModuleType:
    def member(key: str) -> Any:
        if key.startswith("__"):
            raise AttributeError(key)
        return getattr(importlib.import_module(name), key)

    stand_in = ModuleType(name)
    vars(stand_in)["__getattr__"] = member
    return stand_in


def _seed_minatar(game: Any, seed: int | None = None) -> None:
    """Its own way gives the same numbers, but builds a generator, which costs as much as thirty
    steps. It also lets the last action of one game stick in the next, which no seed repeats."""
    if seed is not None:
        game.random.seed(seed)
        game.env.random, game.last_action = game.random, 0


def _reset_doom(core: Any, *, seed: int | None = None, options: Any = None) -> Any:
    """The first reset starts the engine, a process that writes to its working folder."""
    reset = functools.partial(type(core).reset, core, seed=seed, options=options)
    if core.game.is_running():
        return reset()
    _end_children_with_this_worker()
    for kind in ("game", "scenario", "config"):
        if (path := getattr(core.game, f"get_doom_{kind}_path")()) and Path(path).exists():
            getattr(core.game, f"set_doom_{kind}_path")(str(Path(path).resolve()))
    folder = tempfile.mkdtemp(prefix="playfield-doom-")
    weakref.finalize(core, shutil.rmtree, folder, ignore_errors=True)
    with contextlib.chdir(folder):
        result = reset()
    if sys.platform == "linux":  # both ends have these open, and a kill would leave them for good
        for name in _DOOM_MEMORY:
            Path("/dev/shm", name + core.game.get_instance_id()).unlink(missing_ok=True)  # noqa: S108
    return result


@functools.cache
def _end_children_with_this_worker() -> object:
    """A worker that dies with its parent has no time to. The shell sees its pipe close."""
    if Heartbeat.watched is None or os.name != "posix":
        return None
    return subprocess.Popen(["/bin/sh", "-c", "read _; kill -KILL 0"], stdin=subprocess.PIPE)
