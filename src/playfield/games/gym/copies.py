"""Separate environments as one batched game, restored by replaying their actions."""

import zlib
from typing import Any

import numpy as np
from gymnasium.error import DependencyNotInstalled

from playfield.core import limits
from playfield.core.errors import CannotRestoreError, missing_extra
from playfield.core.game import Step
from playfield.core.state import Tree
from playfield.games.gym.dialects import Environment, Info
from playfield.games.gym.making import make_environment
from playfield.games.gym.results import blame, picture_of, write, write_mask, write_observation
from playfield.games.recipe import Order
from playfield.games.source import Marker, Source


class Copies(Source):
    dialect: type[Environment] = Environment

    def __init__(self, order: Order, marker: Marker) -> None:
        super().__init__(order, marker)
        copies = self.spec.copies
        self._envs: list[Any] = []
        self._seeds = np.zeros(copies, np.uint32)
        self._actions: list[list[np.ndarray]] = [[] for _ in range(copies)]
        self._scores = np.zeros(copies)
        for i in range(copies):
            marker.mark(i)
            try:
                self._envs.append(self.dialect(make_environment(order.recipe, order.render)))
            except (Exception, SystemExit) as error:
                self.close()
                raise blame(error, i) from error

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
        self.marker.mark(i)
        self._actions[i] = []
        try:
            self._begin(i, int(self._seeds[i]))
        except (Exception, SystemExit) as error:
            raise blame(error, i) from error

    def _move(self, i: int, row: np.ndarray) -> None:
        self.marker.mark(i)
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
        if self.spec.masked:
            mask = self._envs[i].mask(obs, info)
            # Many games give no mask with the step that ends them.
            if mask is not None or not (self.now.terminated[i, 0] or self.now.truncated[i, 0]):
                write_mask(self.now, i, mask)
        for name, values in self.now.extras.items():
            values[i] = info.get(name, values[i])

    def render(self, copy: int) -> np.ndarray:
        self.marker.mark(copy)
        try:
            return picture_of(self._envs[copy].render(), self.now, self.spec, copy)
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
                if (now.terminated[i] | now.truncated[i]).all():
                    raise differs
                self._move(i, row)
                self._scores[i] += now.reward[i].sum()
        if (self._fingerprints() != state["fingerprints"]).any():
            raise differs

    def close(self) -> None:
        while self._envs:
            self._envs.pop().close()
