"""Any single-player game as a Gymnasium environment, for other libraries."""

from typing import Any

import gymnasium
import numpy as np

from playfield.core.errors import BadInputError
from playfield.core.game import Game, Step
from playfield.core.spaces import join

_ONE = np.ones(1, bool)


class GymnasiumGame(gymnasium.Env[Any, Any]):
    def __init__(self, game: Game, render_mode: str | None) -> None:
        self._game, spec = game, game.spec
        self.observation_space, self.action_space = spec.observation_space, spec.action_space
        self.render_mode = render_mode
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": spec.steps_per_second}
        self._started = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        seeds = self.np_random.integers(2**63, size=1).astype(np.uint64)
        levels = self.np_random.integers(max(1, len(self._game.spec.levels)), size=1)
        self._started = True
        return self._observe(self._game.reset(_ONE, seeds, levels))

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if not self._started:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        step = self._game.step(self._encode(action)[None, None], _ONE)
        obs, info = self._observe(step)
        reward = step.reward[0, 0]
        ends = bool(step.terminated[0, 0]), bool(step.truncated[0, 0])
        return obs, float(reward[0]) if len(reward) == 1 else reward, *ends, info

    def _encode(self, action: Any) -> np.ndarray:
        layout = self._game.spec.actions
        try:
            row = layout.encode(action)
            choices = row[: len(layout.sizes)]
            if ((choices >= 0) & (choices < layout.sizes)).all():
                return row
        except (TypeError, ValueError, KeyError, IndexError):
            pass
        raise BadInputError(f"{action!r} is not an action of this game: {self.action_space}.")

    def _observe(self, step: Step) -> tuple[Any, dict[str, Any]]:
        spec = self._game.spec
        info = {
            name: step.extras[name][0].item()
            for name in (*spec.metrics, "lives")
            if name in step.extras
        }
        if step.legal is not None:
            info["action_mask"] = step.legal[0, 0].astype(np.int8)
        leaves = (
            part[0, 0, ...] if isinstance(space, gymnasium.spaces.Box) else part[0, 0]
            for part, space in zip(step.obs.values(), spec.parts.values(), strict=True)
        )
        return join(self.observation_space, leaves), info

    def render(self) -> Any:
        return self._game.render(0) if self.render_mode else None

    def close(self) -> None:
        self._game.close()
