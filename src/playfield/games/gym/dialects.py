"""One face for Gymnasium environments and for those written for the old Gym."""

import inspect
from typing import Any

import numpy as np

Info = dict[str, Any]


def accepts(function: Any, parameter: str) -> bool:
    try:
        return parameter in inspect.signature(function).parameters
    except ValueError:  # compiled, with no signature
        return False


class Environment:
    def __init__(self, env: Any) -> None:
        self.env = env
        self.core = getattr(env, "unwrapped", env)
        # Old wrappers pass any keyword on, so only the innermost reset shows which dialect it is.
        takes_any = any(accepts(self.core.reset, name) for name in ("seed", "kwargs"))
        self._seeds_in_reset = takes_any and (
            accepts(self.core.reset, "seed") or not hasattr(self.core, "seed")
        )

    def reset(self, seed: int) -> tuple[Any, Info]:
        if self._seeds_in_reset:
            result = self.env.reset(seed=seed)
        else:
            if hasattr(self.env, "seed"):
                self.env.seed(seed)
            result = self.env.reset()
        has_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)
        return result if has_info else (result, {})

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        result = self.env.step(action)
        if len(result) == 5:
            return result  # type: ignore[no-any-return]
        obs, reward, done, info = result
        info = info or {}
        truncated = bool(done and info.get("TimeLimit.truncated", False))
        return obs, reward, done and not truncated, truncated, info

    def mask(self, obs: Any, info: Info) -> Any:
        """The legal actions, from wherever the environment keeps them, or None."""
        for place in (obs, info):
            if isinstance(place, dict) and "action_mask" in place:
                return place["action_mask"]
        for holder in (self.env, self.core):
            if hasattr(holder, "action_masks"):
                return holder.action_masks()
        return None

    def render(self) -> np.ndarray | None:
        if not hasattr(self.core, "render"):
            return None
        try:
            old_style = accepts(self.core.render, "mode")
            picture = self.env.render(mode="rgb_array") if old_style else self.env.render()
        except NotImplementedError:
            return None
        return picture if isinstance(picture, np.ndarray) else None

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()
