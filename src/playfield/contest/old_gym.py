"""The base of environments whose reset gives only an observation, and whose step four values."""

from typing import TYPE_CHECKING, Any

import gymnasium

# Gymnasium's wrappers insist on its class, although the methods here are the old Gym's.
_Env: Any = object if TYPE_CHECKING else gymnasium.Env


class OldEnv(_Env):
    reward_range = (-float("inf"), float("inf"))

    def seed(self, seed: int | None = None) -> list[int | None]:
        return []

    def render(self, *arguments: Any, **options: Any) -> Any:
        return None
