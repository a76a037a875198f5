"""One face for PettingZoo's turn-based and parallel environments."""

import copy
from dataclasses import dataclass, field
from typing import Any

from playfield.games.gym.dialects import Environment, Info
from playfield.games.gym.masks import AgentMasks
from playfield.games.zoo.copying import deep_copy


@dataclass
class Round:
    """What a reset or a move led to, by the agents' names."""

    sights: dict[Any, tuple[Any, Info]] = field(default_factory=dict)
    """Of those who must choose next, and of those who have just gone out."""
    due: list[Any] = field(default_factory=list)
    rewards: dict[Any, Any] = field(default_factory=dict)
    returned: list[Any] = field(default_factory=list)
    """Those who were out, and are back."""


class Zoo(Environment):
    masks_class = AgentMasks

    def __init__(self, env: Any, own_factory: Any = None) -> None:
        super().__init__(env, own_factory)
        self.turn_based, self.agents = hasattr(env, "agent_iter"), list(env.possible_agents)
        self.out: dict[Any, bool] = {}
        """For each agent that has left the game, whether a time limit was why."""
        self._constants: list[Any] | None = None

    def fork(self) -> "Zoo":
        """A deep copy to play on with. It cannot begin another game."""
        if self._constants is None:  # spaces take far longer to copy than a board
            spaces = [self.env.observation_space, self.env.action_space]
            self._constants = [space(agent) for space in spaces for agent in self.agents]
            self._constants += self.masks.constants if hasattr(self, "masks") else []
        twin, memo = copy.copy(self), {id(thing): thing for thing in self._constants}
        twin.env, twin.out = deep_copy(self.env, memo), dict(self.out)
        twin.step = twin.own_step = twin.env.step
        if hasattr(self, "masks"):
            twin.masks = deep_copy(self.masks, memo)
        return twin

    def begin(self, seed: int) -> Round:
        self.out.clear()
        if self.turn_based:
            self._start(seed)
            return self._next_turn(Round())
        return self._everyone(Round(), *self.reset(seed))

    def play(self, actions: dict[Any, Any]) -> Round:
        if self.turn_based:
            self.step(actions[self.env.agent_selection])
            return self._next_turn(Round(rewards=dict(self.env.rewards)))
        obs, rewards, terminated, truncated, infos = self.step(actions)
        gone = {a: not terminated[a] for a in terminated if terminated[a] or truncated.get(a)}
        back = [a for a in self.out if a not in gone and a in obs and a in self.env.agents]
        self.out = {a: cut for a, cut in self.out.items() if a not in back} | gone
        return self._everyone(Round(rewards=rewards, returned=back), obs, infos)

    def _everyone(self, now: Round, obs: dict[Any, Any], infos: dict[Any, Info]) -> Round:
        now.sights = {agent: (obs[agent], infos.get(agent, {})) for agent in obs}
        now.due = [agent for agent in self.env.agents if agent not in self.out]
        return now

    def _next_turn(self, now: Round) -> Round:
        env = self.env
        while env.agents and not now.due:
            agent = env.agent_selection
            now.sights[agent] = env.observe(agent), env.infos.get(agent, {})
            if env.terminations[agent] or env.truncations[agent]:
                self.out[agent] = not env.terminations[agent]
                self.step(None)
            else:
                now.due = [agent]
                now.returned = [agent] * (self.out.pop(agent, None) is not None)
        return now
