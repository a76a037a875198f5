"""A single-player game as contest agents meet it."""

import json
from itertools import product
from typing import Any

import numpy as np
from gymnasium import spaces

from playfield.contest.old_gym import OldEnv
from playfield.core.game import Game
from playfield.games.exported import OneCopy


class ContestEnv(OldEnv):
    def __init__(
        self, game: Game, seed: int | None, groups: tuple[tuple[int, ...], ...] = ()
    ) -> None:
        """With `groups` of button masks, an action is a number that picks one from each."""
        self._copy, spec = OneCopy(game), game.spec
        self.seed(seed)
        self.observation_space, self.action_space = spec.observation_space, spec.action_space
        self._nested = isinstance(spec.observation_space, spaces.Dict | spaces.Tuple | spaces.OneOf)
        if self._nested:
            self.observation_space = spaces.flatten_space(spec.observation_space)
        self.buttons = list(spec.buttons)
        self.annotations = {"masked": "1"} if spec.masked else {}
        self._presses = None
        if groups:
            masks = np.array([sum(choice) for choice in product(*reversed(groups))])
            self._presses = masks[:, None] >> np.arange(len(spec.buttons)) & 1
            self.action_space = spaces.Discrete(len(masks))
        elif spec.buttons:
            self.annotations["buttons"] = json.dumps(self.buttons)
        self.info: dict[str, Any] = {}

    def seed(self, seed: int | None = None) -> list[int | None]:
        self._rng = np.random.default_rng(seed)
        return [seed]

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        if seed is not None:
            self.seed(seed)
        self._copy.reset(self._rng)
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, dict[str, Any]]:
        self._copy.step({0: action if self._presses is None else self._presses[action]})
        reward, terminated, truncated = self._copy.outcome(0)
        obs = self._observe()
        cut = {"TimeLimit.truncated": True} if truncated else {}
        return obs, float(np.sum(reward)), terminated or truncated, self.info | cut

    def _observe(self) -> Any:
        obs, self.info = self._copy.observation(0), self._copy.info(0)
        return spaces.flatten(self._copy.spec.observation_space, obs) if self._nested else obs

    def render(self, *arguments: Any, **options: Any) -> Any:
        return self._copy.game.render(0)

    def close(self) -> None:
        self._copy.game.close()
