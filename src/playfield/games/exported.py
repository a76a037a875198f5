"""Our games in other libraries' forms: one copy with plain values, and that as Gymnasium's."""

from typing import Any

import gymnasium
import numpy as np

from playfield.core.errors import BadInputError
from playfield.core.game import Game, Step
from playfield.core.spaces import join

_ONE = np.ones(1, bool)


class OneCopy:
    now: Step

    def __init__(self, game: Game) -> None:
        self.game, self.spec = game, game.spec

    def reset(self, rng: np.random.Generator) -> None:
        seeds = rng.integers(2**63, size=1).astype(np.uint64)
        self.now = self.game.reset(_ONE, seeds, rng.integers(max(1, len(self.spec.levels)), size=1))

    def step(self, actions: dict[int, Any]) -> None:
        """`actions` is by seat."""
        if not hasattr(self, "now"):
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        layout = self.spec.actions
        rows = np.zeros((1, self.spec.seats, layout.width), layout.dtype)
        for seat, action in actions.items():
            if (row := layout.try_encode(action)) is None:
                raise BadInputError(f"{action!r} is not an action of this game: {layout.space}.")
            rows[0, seat] = row
        self.now = self.game.step(rows, _ONE)

    def observation(self, seat: int) -> Any:
        leaves = (
            part[0, seat, ...] if isinstance(space, gymnasium.spaces.Box) else part[0, seat]
            for part, space in zip(self.now.obs.values(), self.spec.parts.values(), strict=True)
        )
        return join(self.spec.observation_space, leaves)

    def outcome(self, seat: int) -> tuple[Any, bool, bool]:
        """The reward, terminated and truncated."""
        now, reward = self.now, self.now.reward[0, seat]
        ends = bool(now.terminated[0, seat]), bool(now.truncated[0, seat])
        return float(reward[0]) if len(reward) == 1 else reward, *ends

    def info(self, seat: int) -> dict[str, Any]:
        info = {
            name: self.now.extras[name].flat[seat].item()
            for name in (*self.spec.metrics, "lives")
            if name in self.now.extras
        }
        if self.now.legal is not None:
            info["action_mask"] = self.now.legal[0, seat].astype(np.int8)
        return info


class GymnasiumGame(gymnasium.Env[Any, Any]):
    def __init__(self, game: Game, render_mode: str | None) -> None:
        self._copy, spec = OneCopy(game), game.spec
        self.observation_space, self.action_space = spec.observation_space, spec.action_space
        self.render_mode = render_mode
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": spec.steps_per_second}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._copy.reset(self.np_random)
        return self._copy.observation(0), self._copy.info(0)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        self._copy.step({0: action})
        return self._copy.observation(0), *self._copy.outcome(0), self._copy.info(0)

    def render(self) -> Any:
        return self._copy.game.render(0) if self.render_mode else None

    def close(self) -> None:
        self._copy.game.close()
