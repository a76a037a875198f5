"""Separate environments as one batched game, restored by replaying their actions."""

import zlib
from typing import Any

import numpy as np
from gymnasium.error import DependencyNotInstalled

from playfield.core import limits
from playfield.core.errors import CannotRestoreError, GameError, missing_extra
from playfield.core.game import Step
from playfield.core.state import Tree
from playfield.games.config import BuildArgs
from playfield.games.gym.dialects import Environment, Info
from playfield.games.gym.making import make_environment, own_factory
from playfield.games.gym.masks import refuse_late_mask
from playfield.games.gym.results import blame, image_of, write, write_observation
from playfield.games.source import Heartbeat, Source


class Copies(Source):
    dialect: type[Environment] = Environment

    def __init__(self, order: BuildArgs, heartbeat: Heartbeat, first_env: Any = None) -> None:
        """Each environment is made at its first reset, as its constructor may need a seed too."""
        super().__init__(order, heartbeat)
        copies, self._order = self.spec.copies, order
        self._envs: dict[int, Any] = {}
        self._seeds = np.zeros(copies, np.uint32)
        self._actions: list[list[np.ndarray]] = [[] for _ in range(copies)]
        self._scores = np.zeros(copies)
        self._factory = own_factory(order.game_config.game)
        if first_env is not None:
            self._add(0, first_env)

    def _add(self, i: int, env: Any) -> None:
        self._envs[i] = self.dialect(env, self._factory)
        if self.spec.masked:
            self._envs[i].listen_for_masks(self.spec.actions)

    @property
    def offers_masks(self) -> bool:
        return any(env.masks.found for env in self._envs.values())

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        now = self.begin_reset(which)
        self._seeds[which] = seeds[which].astype(np.uint32)  # old environments take no more bits
        self._scores[which] = 0
        for i in np.flatnonzero(which).tolist():
            self._restart(i)
        return now.copy()

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        now = self.begin_step(active)

        for i in np.flatnonzero(active).tolist():
            self._move(i, actions[i].ravel())
        self._scores += now.reward.sum(axis=(1, 2))
        return now.copy()

    def _restart(self, i: int) -> None:
        self.heartbeat.mark(i)
        self._actions[i] = []
        try:
            if i not in self._envs:
                order = self._order
                self._add(i, make_environment(order.game_config, order.render, int(self._seeds[i])))
                self.heartbeat.mark(i)
            self._begin(i, int(self._seeds[i]))
        except (Exception, SystemExit) as error:
            raise blame(error, i) from error

    def _move(self, i: int, row: np.ndarray) -> None:
        self.heartbeat.mark(i)
        if len(self._actions[i]) <= limits.REPLAYED_ACTIONS:
            self._actions[i].append(row.copy())
        try:
            self._play(i, row)
        except (Exception, SystemExit) as error:
            raise blame(error, i) from error

    def _begin(self, i: int, seed: int) -> None:
        self._observe(i, *self._envs[i].reset(seed))

    def _play(self, i: int, row: np.ndarray) -> None:
        now = self.now
        obs, reward, terminated, truncated, info = self._envs[i].step(self.spec.actions.decode(row))
        now.terminated[i, 0], now.truncated[i, 0] = terminated, truncated
        if isinstance(reward, float):
            now.reward[i, 0, 0] = reward
        else:
            write(now.reward, i, reward, "reward")
        self._observe(i, obs, info)

    def _observe(self, i: int, obs: Any, info: Info) -> None:
        write_observation(self.now, self.spec, i, obs)
        self._note_mask(i, obs, info)
        for name, values in self.now.extras.items():
            # A game's "lives" may be a list or a word, which is not for us.
            try:  # noqa: SIM105 - quicker than suppress
                values[i] = info[name]
            except (KeyError, TypeError, ValueError, OverflowError):
                pass

    def _note_mask(self, i: int, obs: Any, info: Info, seat: int = 0, who: Any = None) -> None:
        now = self.now
        if now.legal is None:
            if info:
                refuse_late_mask(self.spec, info)
        elif (legal := self._envs[i].masks.legal(obs, info, who)) is not None:
            now.legal[i, seat] = legal
        elif not (now.terminated[i, seat] or now.truncated[i, seat]):  # many give none at the end
            now.legal[i, seat] = True

    def render(self, copy: int) -> np.ndarray:
        self.heartbeat.mark(copy)
        if copy not in self._envs:
            raise GameError("it has no game to draw before its first reset.", copy)
        try:
            return image_of(self._envs[copy].render(), self.now, self.spec, copy)
        except DependencyNotInstalled as error:  # Gymnasium's own games draw with pygame
            raise missing_extra(f"Drawing {self.spec.name}", "classic") from error
        except Exception as error:
            raise blame(error, copy) from error

    def _fingerprints(self) -> np.ndarray:
        parts = [*self.now.obs.values(), self._scores]
        hashes = [
            zlib.crc32(b"".join(part[i].tobytes() for part in parts))
            for i in range(self.spec.copies)
        ]
        return np.array(hashes, np.uint32)

    def state(self) -> Tree:
        layout = self.spec.actions
        return {
            "seeds": self._seeds.copy(),
            "actions": [
                np.array(log, layout.dtype).reshape(-1, self.spec.seats * layout.width)
                for log in self._actions
            ],
            "fingerprints": self._fingerprints(),
        }

    def restore(self, state: Tree) -> None:
        if max(map(len, state["actions"])) > limits.REPLAYED_ACTIONS:
            raise CannotRestoreError(
                f"a game in progress is over {limits.REPLAYED_ACTIONS:,} steps, too long to replay"
            )
        differs = CannotRestoreError("the same seed and actions did not lead to the same place")
        self._seeds[:], self._scores[:] = state["seeds"], 0
        for i, actions in enumerate(state["actions"]):
            now = self.begin_reset(np.zeros(self.spec.copies, bool))
            self._restart(i)
            for row in actions:
                if (now.terminated[i] | now.truncated[i]).all() or not self._is_legal(i, row):
                    raise differs
                self._move(i, row)
                self._scores[i] += now.reward[i].sum()
        if (self._fingerprints() != state["fingerprints"]).any():
            raise differs

    def _is_legal(self, i: int, row: np.ndarray) -> bool:
        if self.now.legal is None:
            return True
        allowed = self.spec.actions.allows(self.now.legal[i], row.reshape(self.spec.seats, -1))
        return bool(allowed[self.now.to_act[i]].all())

    def close(self) -> None:
        while self._envs:
            self._envs.popitem()[1].close()
