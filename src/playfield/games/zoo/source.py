"""PettingZoo environments as one batched game. The seats are `possible_agents`, in order."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from playfield.core.errors import BadInputError
from playfield.core.game import GameSpec
from playfield.core.spaces import learnable
from playfield.games.gym.copies import Copies
from playfield.games.gym.results import write, write_mask, write_observation
from playfield.games.recipe import Probe
from playfield.games.zoo.dialects import Round, Zoo

_COPY_BYTES = 5_000_000


def describe(name: str, env: Any) -> Probe:
    agents, dropped = env.possible_agents, list[str]()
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
        turn_based=Zoo(env).turn_based,
        steps_per_second=float(getattr(env, "metadata", {}).get("render_fps") or 30),
    )
    return Probe(spec=spec, dropped=tuple(dropped), copy_bytes=_COPY_BYTES)


def try_out(env: Any, probe: Probe) -> Probe:
    zoo = Zoo(env)
    now = zoo.begin(0)
    masks = {agent: zoo.mask(*now.sights[agent]) for agent in now.due}
    masked = probe.spec.actions.choices > 0 and any(m is not None for m in masks.values())
    seconds = 0.0
    if probe.spec.name.startswith("pettingzoo:"):  # the user's own go to workers regardless
        actions = {agent: env.action_space(agent).sample(masks[agent]) for agent in now.due}
        start = time.perf_counter()
        zoo.play(actions)
        seconds = time.perf_counter() - start
    return replace(probe, spec=replace(probe.spec, masked=masked), step_seconds=seconds)


class ZooCopies(Copies):
    """A seat's observation is brought up to date only when it must choose, or goes out."""

    dialect = Zoo

    def _begin(self, i: int, seed: int) -> None:
        now = self._envs[i].begin(seed)
        for seat in range(self.spec.seats):  # so that none still shows the game before
            write_observation(self.now, self.spec, i, now.sights[now.due[0]][0], seat)
        self._show(i, now)

    def _play(self, i: int, row: np.ndarray) -> None:
        zoo, rows = self._envs[i], row.reshape(self.spec.seats, -1)
        due = np.flatnonzero(self.now.to_act[i]).tolist()
        self._show(i, zoo.play({zoo.agents[s]: self.spec.actions.decode(rows[s]) for s in due}))

    def _show(self, i: int, played: Round) -> None:
        zoo, now = self._envs[i], self.now
        for seat, agent in enumerate(zoo.agents):
            write(now.reward, i, played.rewards.get(agent, 0.0), "reward", seat)
            now.to_act[i, seat] = due = agent in played.due
            now.truncated[i, seat] = cut = zoo.out.get(agent, False)
            now.terminated[i, seat] = not cut and (agent in zoo.out or not played.due)
            if agent in played.sights:
                obs, info = played.sights[agent]
                write_observation(now, self.spec, i, obs, seat)
                if self.spec.masked and ((mask := zoo.mask(obs, info)) is not None or due):
                    write_mask(now, i, mask, seat)
