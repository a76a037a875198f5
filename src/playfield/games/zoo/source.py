"""PettingZoo environments as one batched game. The seats are `possible_agents`, in order."""

from collections import Counter
from typing import Any

import numpy as np
from gymnasium import Space

from playfield.core.errors import BadInputError, GameError
from playfield.core.game import Arrays, GameSpec
from playfield.core.spaces import learnable
from playfield.core.state import objects
from playfield.games.config import BuildArgs, GameConfig, GameInfo
from playfield.games.gym.copies import Copies
from playfield.games.gym.dialects import Info
from playfield.games.gym.mask_formats import flat_mask
from playfield.games.gym.masks import refuse_late_mask
from playfield.games.gym.results import write, write_observation
from playfield.games.source import Heartbeat
from playfield.games.zoo.dialects import Round, Zoo
from playfield.games.zoo.padding import SeatPadding, common_spaces, is_padded

_COPY_BYTES = 5_000_000
_MASK_SEARCHES_A_SEAT = 9  # a reset and eight steps


def describe(game_config: GameConfig, env: Any) -> GameInfo:
    name, agents, dropped = game_config.game.name, env.possible_agents, list[str]()
    if len(agents) < 2:
        raise BadInputError(f"{name} has one agent. Write it as a Gymnasium environment.")
    observations, actions = common_spaces(*_own_spaces(env, dropped))
    spec = GameSpec(
        name=name,
        observation_space=observations,
        action_space=actions,
        seats=len(agents),
        turn_based=hasattr(env, "agent_iter"),
    )
    return GameInfo(spec=spec, dropped=tuple(dict.fromkeys(dropped)), copy_bytes=_COPY_BYTES)


def _own_spaces(env: Any, dropped: list[str]) -> tuple[list[Space[Any]], list[Space[Any]]]:
    return (
        [learnable(env.observation_space(agent), dropped) for agent in env.possible_agents],
        [learnable(env.action_space(agent), None) for agent in env.possible_agents],
    )


class ZooCopies(Copies):
    """A seat's observation is brought up to date only when it must choose, or goes out."""

    dialect = Zoo
    saw_a_return = False
    """Whether an agent that was out has come back, or been paid."""

    def __init__(self, order: BuildArgs, heartbeat: Heartbeat, first_env: Any = None) -> None:
        self._paddings: list[SeatPadding] = []
        """For each seat, if their spaces differ."""
        self._searches: Counter[int] = Counter()
        self._positions: dict[int, Zoo] = {}
        """With `forks`, what each copy plays on in place of its own environment."""
        self._saved = np.zeros(order.spec.copies, bool)
        """Whether a snapshot holds that too, so that it must be copied before a move."""
        super().__init__(order, heartbeat, first_env)

    def _add(self, i: int, env: Any) -> None:
        spec = self.spec
        if not self._envs and is_padded(spec.observation_space):
            observations, actions = _own_spaces(env, [])
            # One of our own, from `make_pettingzoo`, has been padded already.
            if common_spaces(observations, actions)[0] is not observations[0]:
                seats = range(spec.seats)
                self._paddings = [
                    SeatPadding(s, spec.observation_space, spec.actions) for s in seats
                ]
        super()._add(i, env)
        if self._paddings and spec.masked:
            own = (padding.actions for padding in self._paddings)
            self._envs[i].masks.layouts = dict(zip(env.possible_agents, own, strict=True))

    @property
    def _pads_actions(self) -> bool:
        return bool(self._paddings) and self._paddings[0].actions is not self.spec.actions

    @property
    def offers_masks(self) -> bool:
        return self._pads_actions or super().offers_masks

    def _playing(self, i: int) -> Any:
        return self._positions.get(i) or self._envs[i]

    def _save(self, copies: np.ndarray) -> Arrays:
        if not self.forks:
            return super()._save(copies)
        self._saved[copies] = True
        return {"positions": objects([self._playing(i) for i in copies.tolist()])}

    def _load(self, copies: np.ndarray, snapshots: Arrays) -> None:
        if "positions" not in snapshots:
            return super()._load(copies, snapshots)
        self._saved[copies] = True
        return self._positions.update(zip(copies.tolist(), snapshots["positions"], strict=True))

    def _begin(self, i: int, seed: int) -> None:
        self._positions.pop(i, None)
        self._saved[i], now = False, self._envs[i].begin(seed)
        for seat in range(self.spec.seats):  # so that none still shows the game before
            shown = self._paddings[seat].blank if self._paddings else now.sights[now.due[0]][0]
            write_observation(self.now, self.spec, i, shown, seat)
            self._infos[i * self.spec.seats + seat] = None
        self._show(i, now)

    def _play(self, copies: list[int], rows: np.ndarray) -> None:
        for i, row in zip(copies, rows, strict=True):
            self.heartbeat.mark(i)
            self._play_one(i, row)

    def _play_one(self, i: int, row: np.ndarray) -> None:
        if self._saved[i]:
            self._positions[i], self._saved[i] = self._playing(i).fork(), False
        zoo, rows = self._playing(i), row.reshape(self.spec.seats, -1)
        due = np.flatnonzero(self.now.to_act[i]).tolist()
        were_out = list(zoo.out)
        actions = {seat: self.spec.actions.decode(rows[seat]) for seat in due}
        if self._paddings:
            actions = {seat: self._paddings[seat].own_action(x) for seat, x in actions.items()}
        played = zoo.play({zoo.agents[seat]: action for seat, action in actions.items()})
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
        zoo, now = self._playing(i), self.now
        for seat, agent in enumerate(zoo.agents):
            write(now.reward, i, played.rewards.get(agent, 0.0), "reward", seat)
            now.to_act[i, seat] = due = agent in played.due
            over = not played.due or (agent in zoo.out and not self.spec.respawns)
            now.truncated[i, seat] = cut = over and zoo.out.get(agent, False)
            now.terminated[i, seat] = over and not cut
            if agent in played.sights:
                obs, info = played.sights[agent]
                self._infos[i * self.spec.seats + seat] = info
                shown = self._paddings[seat].observation(obs) if self._paddings else obs
                write_observation(now, self.spec, i, shown, seat)
                # A turn-based game has already removed an agent that is out, and may not know it.
                if due or (cut and not zoo.turn_based):
                    self._note_mask(i, obs, info, seat, agent)
                elif now.legal is not None and isinstance(obs, dict) and "action_mask" in obs:
                    own = self._paddings[seat].actions if self._paddings else self.spec.actions
                    now.legal[i, seat] = self._padded(seat, flat_mask(own, obs["action_mask"]))

    def _padded(self, seat: int, legal: np.ndarray) -> np.ndarray:
        return self._paddings[seat].mask(legal) if self._paddings else legal

    def _note_mask(self, i: int, obs: Any, info: Info, seat: int = 0, who: Any = None) -> None:
        if self.now.legal is None or not self._pads_actions:
            return super()._note_mask(i, obs, info, seat, who)
        # Padding needs masks even where the game has none, and each search for one is slow.
        masks, legal = self._playing(i).masks, None
        self._searches[i] += 1
        if masks.found or self._searches[i] <= _MASK_SEARCHES_A_SEAT * self.spec.seats:
            legal = masks.legal(obs, info, who)
        else:
            refuse_late_mask(self.spec, info)
        self.now.legal[i, seat] = self._paddings[seat].mask(legal)
