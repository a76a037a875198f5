"""PettingZoo environments as one batched game. The seats are `possible_agents`, in order."""

from typing import Any

import numpy as np

from playfield.core.errors import BadInputError, GameError
from playfield.core.game import GameSpec
from playfield.core.spaces import learnable
from playfield.games.config import GameConfig, GameInfo
from playfield.games.gym.copies import Copies
from playfield.games.gym.mask_formats import flat_mask
from playfield.games.gym.results import write, write_observation
from playfield.games.zoo.dialects import Round, Zoo

_COPY_BYTES = 5_000_000


def describe(game_config: GameConfig, env: Any) -> GameInfo:
    name, agents, dropped = game_config.game.name, env.possible_agents, list[str]()
    if len(agents) < 2:
        raise BadInputError(f"{name} has one agent. Write it as a Gymnasium environment.")
    first, *others = [(env.observation_space(a), env.action_space(a)) for a in agents]
    if any(spaces != first for spaces in others):
        raise BadInputError(
            f"The agents of {name} have different spaces, and every seat needs the same. Pad them, "
            "as SuperSuit's pad_observations_v0 and pad_action_space_v0 do, in a function of your "
            "own, and name it as FILE.py:Name."
        )
    spec = GameSpec(
        name=name,
        observation_space=learnable(first[0], dropped),
        action_space=learnable(first[1], None),
        seats=len(agents),
        turn_based=hasattr(env, "agent_iter"),
    )
    return GameInfo(spec=spec, dropped=tuple(dropped), copy_bytes=_COPY_BYTES)


class ZooCopies(Copies):
    """A seat's observation is brought up to date only when it must choose, or goes out."""

    dialect = Zoo
    saw_a_return = False
    """Whether an agent that was out has come back, or been paid."""

    def _begin(self, i: int, seed: int) -> None:
        now = self._envs[i].begin(seed)
        for seat in range(self.spec.seats):  # so that none still shows the game before
            write_observation(self.now, self.spec, i, now.sights[now.due[0]][0], seat)
        self._show(i, now)

    def _play(self, copies: list[int], rows: np.ndarray) -> None:
        for i, row in zip(copies, rows, strict=True):
            self.heartbeat.mark(i)
            self._play_one(i, row)

    def _play_one(self, i: int, row: np.ndarray) -> None:
        zoo, rows = self._envs[i], row.reshape(self.spec.seats, -1)
        due = np.flatnonzero(self.now.to_act[i]).tolist()
        were_out = list(zoo.out)
        played = zoo.play({zoo.agents[s]: self.spec.actions.decode(rows[s]) for s in due})
        if played.returned and not self.spec.respawns:
            raise GameError(
                f"its agent {played.returned[0]!r} came back after it was out, which no agent did "
                "in a trial game, so its score was taken to be final. Keep an agent that may come "
                "back in `agents`, and terminate it only when it is out for good."
            )
        if played.returned or any(np.any(played.rewards.get(agent, 0)) for agent in were_out):
            self.saw_a_return = True
        self._show(i, played)

    def _show(self, i: int, played: Round) -> None:
        zoo, now = self._envs[i], self.now
        for seat, agent in enumerate(zoo.agents):
            write(now.reward, i, played.rewards.get(agent, 0.0), "reward", seat)
            now.to_act[i, seat] = due = agent in played.due
            over = not played.due or (agent in zoo.out and not self.spec.respawns)
            now.truncated[i, seat] = cut = over and zoo.out.get(agent, False)
            now.terminated[i, seat] = over and not cut
            if agent in played.sights:
                obs, info = played.sights[agent]
                write_observation(now, self.spec, i, obs, seat)
                # A turn-based game has already removed an agent that is out, and may not know it.
                if due or (cut and not zoo.turn_based):
                    self._note_mask(i, obs, info, seat, agent)
                elif now.legal is not None and isinstance(obs, dict) and "action_mask" in obs:
                    now.legal[i, seat] = flat_mask(self.spec.actions, obs["action_mask"])
