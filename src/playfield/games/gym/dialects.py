"""One face for Gymnasium environments and for those written for the old Gym."""

import inspect
import io
import sys
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout, suppress
from functools import partial
from typing import Any

from playfield.core.actions import ActionLayout
from playfield.games.gym.generators import Generators
from playfield.games.gym.masks import Masks
from playfield.games.gym.wrappers import layers_of

Info = dict[str, Any]

_LARGEST_C_INT = 2**31 - 1
_INFOS = (dict, type(None))


def _parameters(function: Any) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:  # compiled, with no signature
        return {}


def accepts(function: Any, parameter: str) -> bool:
    return parameter in _parameters(function)


def accepts_any(function: Any) -> bool:
    return any(p.kind is p.VAR_KEYWORD for p in _parameters(function).values())


def close(env: Any) -> None:
    """Close one environment of many. A `close` that shuts pygame down or exits would take the
    other copies with it, and those that this process has yet to make."""
    with ExitStack() as stack, suppress(SystemExit):
        for name in ("pygame", "pygame.display", "pygame.font", "pygame.mixer"):
            if (module := sys.modules.get(name)) and hasattr(module, "quit"):
                stack.callback(setattr, module, "quit", module.quit)
                vars(module)["quit"] = lambda: None
        if hasattr(env, "close"):
            env.close()


def from_old_gym(result: Any) -> tuple[Any, Any, bool, bool, Info]:
    obs, reward, done, info = result
    info = info or {}
    truncated = bool(done and info.get("TimeLimit.truncated", False))
    return obs, reward, done and not truncated, truncated, info


class Environment:
    masks_class = Masks
    masks: Masks

    def __init__(self, env: Any, own_factory: Any = None) -> None:
        """`own_factory` made it, if it is the user's own game, which may ignore its seed."""
        self.env, layers = env, layers_of(env)
        self.core = getattr(env, "unwrapped", env)
        unseeded = own_factory and not getattr(own_factory, "follows_its_seed", False)
        self._generators = Generators(layers, own_factory) if unseeded else None
        self.own_step: Callable[[Any], Any] = env.step
        self.step = self.own_step
        """In the environment's own dialect. A reset may replace it."""
        # Old wrappers pass any keyword on, so only the innermost reset shows which dialect it is.
        passed_on = all(accepts(x.reset, "seed") or accepts_any(x.reset) for x in (env, self.core))
        self._has_seed_method = callable(getattr(env, "seed", None))
        self._seeds_in_reset = passed_on and (
            accepts(self.core.reset, "seed") or not self._has_seed_method
        )

    def listen_for_masks(self, layout: ActionLayout) -> None:
        self.masks = self.masks_class(self.env, layout)

    def reset(self, seed: int) -> tuple[Any, Info]:
        result = self._start(seed)
        if isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], _INFOS):
            return result[0], result[1] or {}
        return result, {}

    def _start(self, seed: int) -> Any:
        if not self._generators:
            return self._reset(seed)
        try:
            result = self._generators.reset(seed, partial(self._reset, seed))
        except (OverflowError, TypeError, ValueError):
            if seed <= _LARGEST_C_INT:
                raise
            return self._start(seed & _LARGEST_C_INT)
        if self._generators.shared:
            self.step = partial(self._generators.step, self.own_step)
        return result

    def _reset(self, seed: int) -> Any:
        if self._seeds_in_reset:
            return self.env.reset(seed=seed)
        if self._has_seed_method:
            self.env.seed(seed)
        return self.env.reset()

    def render(self, mode: str = "rgb_array") -> Any:
        if not hasattr(self.core, "render"):
            return None
        try:
            old_style = accepts(self.core.render, "mode")
            return self.env.render(mode=mode) if old_style else self.env.render()
        except NotImplementedError:
            return None

    def text(self, mode: str) -> str | None:
        """What `render` returns as text, or else what it prints."""
        with redirect_stdout(printed := io.StringIO()):
            drawn = self.render(mode or "human")
        drawn = drawn.getvalue() if isinstance(drawn, io.StringIO) else drawn
        return (drawn if isinstance(drawn, str) else printed.getvalue()).rstrip() or None

    def close(self) -> None:
        close(self.env)
