"""One face for PettingZoo's turn-based and parallel environments."""

from dataclasses import dataclass, field
from typing import Any

from playfield.games.gym.dialects import Environment, Info


@dataclass
class Round:
    """What a reset or a move led to, by the agents' names."""

    sights: dict[Any, tuple[Any, Info]] = field(default_factory=dict)
    """Of those who must choose next, and of those who have just gone out."""
    due: list[Any] = field(default_factory=list)
    rewards: dict[Any, Any] = field(default_factory=dict)


class Zoo(Environment):
    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.turn_based, self.agents = hasattr(env, "agent_iter"), list(env.possible_agents)
        self.out: dict[Any, bool] = {}
        """For each agent that has left the game, whether a time limit was why."""

    def begin(self, seed: int) -> Round:
        self.out.clear()
        result = self.env.reset(seed=seed)
        return self._next_turn(Round()) if self.turn_based else self._everyone(Round(), *result)

    def play(self, actions: dict[Any, Any]) -> Round:
        if self.turn_based:
            self.env.step(actions[self.env.agent_selection])
            return self._next_turn(Round(rewards=dict(self.env.rewards)))
        obs, rewards, terminated, truncated, infos = self.env.step(actions)
        self.out |= {a: not terminated[a] for a in terminated if terminated[a] or truncated[a]}
        return self._everyone(Round(rewards=rewards), obs, infos)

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
                env.step(None)
            else:
                now.due = [agent]
        return now
