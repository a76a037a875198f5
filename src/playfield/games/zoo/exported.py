"""Any game with several seats as a PettingZoo environment."""

import copy
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from pettingzoo import AECEnv, ParallelEnv

from playfield.core.errors import BadInputError
from playfield.core.game import Game
from playfield.games.exported import OneCopy

ByAgent = dict[str, Any]


class _Seats:
    """What the two forms share."""

    def __init__(self, game: Game, render_mode: str | None) -> None:
        self._copy, spec, self._rng = OneCopy(game), game.spec, np.random.default_rng()
        self._seats = {f"player_{seat}": seat for seat in range(spec.seats)}
        self.possible_agents, self.render_mode = list(self._seats), render_mode
        self.metadata = {
            "name": spec.name,
            "render_modes": ["rgb_array"],
            "render_fps": spec.steps_per_second,
            "is_parallelizable": not spec.turn_based,
        }
        seen = spec.observation_space
        self._adds_mask = spec.masked and "action_mask" not in spec.parts
        if self._adds_mask:
            mask = spaces.Box(0, 1, (spec.actions.choices,), np.int8)
            seen = spaces.Dict(observation=seen, action_mask=mask)
        self.observation_spaces = {agent: copy.deepcopy(seen) for agent in self._seats}
        self.action_spaces = {agent: copy.deepcopy(spec.action_space) for agent in self._seats}

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> Any:
        obs, info = self._copy.observation(seat := self._seats[agent]), self._copy.info(seat)
        return {"observation": obs, "action_mask": info["action_mask"]} if self._adds_mask else obs

    def _restart(self, seed: int | None) -> None:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._copy.reset(self._rng)
        self.agents = list(self._seats)

    def _results(self) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent]:
        """Rewards, terminations, truncations and infos."""
        seats = [self._seats[agent] for agent in self.agents]
        rows = [(*self._copy.outcome(seat), self._copy.info(seat)) for seat in seats]
        a, b, c, d = (dict(zip(self.agents, x, strict=True)) for x in zip(*rows, strict=True))
        return a, b, c, d

    def render(self) -> Any:
        return self._copy.game.render(0) if self.render_mode else None

    def close(self) -> None:
        self._copy.game.close()


class ParallelGame(_Seats, ParallelEnv):
    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        self._restart(seed)
        return {agent: self.observe(agent) for agent in self.agents}, self._results()[3]

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not getattr(self, "agents", None):
            raise BadInputError("No game is going on. Call reset() first.")
        self._copy.step({self._seats[agent]: actions.get(agent) for agent in self.agents})
        obs = {agent: self.observe(agent) for agent in self.agents}
        rewards, terminated, truncated, infos = self._results()
        self.agents = [a for a in self.agents if not (terminated[a] or truncated[a])]
        return obs, rewards, terminated, truncated, infos


class TurnGame(_Seats, AECEnv):
    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self._restart(seed)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._pass_the_turn()

    def step(self, action: Any) -> None:
        if not getattr(self, "agents", None):
            raise BadInputError("No game is going on. Call reset() first.")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        self._copy.step({self._seats[agent]: action})
        self._cumulative_rewards[agent] = 0.0
        self._pass_the_turn()

    def _pass_the_turn(self) -> None:
        self.rewards, self.terminations, self.truncations, self.infos = self._results()
        self._accumulate_rewards()
        self.agent_selection: str = self.possible_agents[self._copy.now.to_act[0].argmax()]
        self._deads_step_first()
