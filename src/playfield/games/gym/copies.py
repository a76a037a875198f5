"""Separate environments as one batched game, restored by replaying their actions."""

import warnings
import zlib
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium.error import DependencyNotInstalled

from playfield.core import limits
from playfield.core.errors import CannotRestoreError, GameError, missing_extra
from playfield.core.flags import all_set, any_set
from playfield.core.game import Arrays, LastInfo, Step, total
from playfield.core.state import Tree, objects
from playfield.games.config import BuildArgs
from playfield.games.gym.dialects import Environment, Info, from_old_gym
from playfield.games.gym.last_info import numbers_in
from playfield.games.gym.making import make_environment, own_factory
from playfield.games.gym.masks import refuse_late_mask
from playfield.games.gym.observations import ObservationWriter
from playfield.games.gym.results import blame, image_of, write
from playfield.games.gym.sampling import GameClock
from playfield.games.source import Heartbeat, Source
from playfield.games.text_pictures import draw_text

_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64})
_DIFFERS = "the same seed and actions did not lead to the same place"


class Copies(Source):
    dialect: type[Environment] = Environment

    def __init__(self, order: BuildArgs, heartbeat: Heartbeat, first_env: Any = None) -> None:
        """Each environment is made at its first reset, as its constructor may need a seed too."""
        super().__init__(order, heartbeat)
        copies = self.spec.copies
        self._envs: dict[int, Any] = {}
        self._seeds = np.zeros(copies, np.uint32)
        self._actions = [bytearray() for _ in range(copies)]
        """The rows that each copy has played in its present game."""
        layout = self.spec.actions
        self._row = np.dtype((np.void, self.spec.seats * layout.width * layout.dtype.itemsize))
        self._observations = ObservationWriter(self.now, self.spec)
        self._scores = np.zeros(copies)
        self._infos: list[Any] = [None] * (copies * self.spec.seats)
        self._factory, self._first_text = own_factory(order.game_config.game), ""
        if first_env is not None:
            self._add(0, first_env)

    def _add(self, i: int, env: Any) -> None:
        self._envs[i] = self.dialect(env, self._factory)
        if self.spec.masked:
            self._envs[i].listen_for_masks(self.spec.actions)

    def _playing(self, i: int) -> Any:
        return self._envs[i]

    @property
    def offers_masks(self) -> bool:
        return any(env.masks.found for env in self._envs.values())

    def time_with(self, clock: GameClock) -> None:
        for env in self._envs.values():
            env.step = env.own_step = clock.timing(env.own_step)
            env.reset = clock.timing(env.reset)

    def ignore_missing_masks(self) -> None:
        """Looking for a mask that is not there takes longer than many games' steps."""
        if self.spec.masked and not self.offers_masks:
            self.spec, self.now.legal = replace(self.spec, masked=False), None
            for env in self._envs.values():
                env.masks.stop_listening()

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        self.begin_reset(which)
        for i in which.nonzero()[0].tolist():
            self._restart(i, seeds.item(i) % 2**32)  # old environments take no more bits
        self._observations.flush()
        return self.result()

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        self._advance(actions, active)
        return self.result()

    def _restart(self, i: int, seed: int) -> None:
        self.heartbeat.mark(i)
        self._actions[i].clear()
        self._seeds[i], self._scores[i] = seed, 0
        try:
            if i not in self._envs:
                self._add(i, make_environment(self.order.game_config, self.order.render, seed))
                self.heartbeat.mark(i)
            self._begin(i, seed)
        except (Exception, SystemExit) as error:
            raise blame(error, i) from error

    def _advance(self, actions: np.ndarray, active: np.ndarray) -> None:
        now, copies = self.begin_step(active), active.nonzero()[0].tolist()
        if not copies:
            return
        rows = actions.astype(self.spec.actions.dtype, order="C", copy=False)
        rows = (rows if all_set(active) else rows[copies]).reshape(len(copies), -1)
        logs, most = self._actions, limits.REPLAYED_ACTIONS * self._row.itemsize
        for i, row in zip(copies, rows.view(self._row)[:, 0].tolist(), strict=True):
            if len(log := logs[i]) <= most:
                log += row
        self.heartbeat.mark(copies[0])
        try:
            self._play(copies, rows)
        except (Exception, SystemExit) as error:
            raise blame(error, self.heartbeat.copy) from error
        self._observations.flush()
        self._scores += total(now.reward.reshape(len(active), -1))

    def _begin(self, i: int, seed: int) -> None:
        obs, info = self._envs[i].reset(seed)
        self._observations.write(i, obs)
        self._note(i, obs, info)

    def _play(self, copies: list[int], rows: np.ndarray) -> None:
        """This loop is most of what Playfield adds to the cost of a quick game."""
        now, envs, infos, busy_with = self.now, self._envs, self._infos, self.heartbeat.cells
        rewards, write_observation = now.reward[:, 0, 0].data, self._observations.write
        numbers = _NUMBERS if len(self.spec.objectives) == 1 else {float, np.float64}
        noting = now.legal is not None or bool(now.extras)
        for i, action in zip(copies, self.spec.actions.decode_all(rows), strict=True):
            busy_with[0] = i
            result = envs[i].step(action)
            if len(result) != 5:
                result = from_old_gym(result)
            obs, reward, terminated, truncated, info = result
            if terminated or truncated:
                now.terminated[i, 0], now.truncated[i, 0] = bool(terminated), bool(truncated)
            if type(reward) in numbers:
                rewards[i] = reward
            else:
                write(now.reward, i, reward, "reward")
            write_observation(i, obs)
            infos[i] = info
            if noting or type(info) is not dict or "action_mask" in info or "action_masks" in info:
                self._note(i, obs, info)

    def _note(self, i: int, obs: Any, info: Info) -> None:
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
        elif (legal := self._playing(i).masks.legal(obs, info, who)) is not None:
            now.legal[i, seat] = legal
        elif not (now.terminated[i, seat] or now.truncated[i, seat]):  # many give none at the end
            now.legal[i, seat] = True

    def last_info(self, copies: np.ndarray) -> LastInfo | None:
        if not any(isinstance(info, dict) for info in filter(None, self._infos)):
            return None
        seats = self.spec.seats
        each = (self._infos[i * seats : (i + 1) * seats] for i in copies.tolist())
        return [list(map(numbers_in, infos)) for infos in each]

    def render(self, copy: int) -> np.ndarray:
        self.heartbeat.mark(copy)
        if copy not in self._envs:
            raise GameError("it has no game to draw before its first reset.", copy)
        if self.order.render not in ("", "rgb_array") and (text := self.text(copy)):
            self._first_text = self._first_text or text
            return draw_text(text, self._first_text)
        try:
            return image_of(self._envs[copy].render(), self.now, self.spec, copy)
        except DependencyNotInstalled as error:  # Gymnasium's own games draw with pygame
            raise missing_extra(f"Drawing {self.spec.name}", "classic") from error
        except Exception as error:
            raise blame(error, copy) from error

    def text(self, copy: int) -> str | None:
        self.heartbeat.mark(copy)
        try:
            with warnings.catch_warnings(action="ignore"):  # that it has no render mode
                text: str | None = self._envs[copy].text(self.order.render)
        except Exception as error:
            if not self.order.render:  # it never said that it could
                return None
            raise blame(error, copy) from error
        return text

    def _fingerprints(self) -> np.ndarray:
        parts = [*self.now.obs.values(), self._scores]
        hashes = [
            zlib.crc32(b"".join(part[i].tobytes() for part in parts))
            for i in range(self.spec.copies)
        ]
        return np.array(hashes, np.uint32)

    def state(self) -> Tree:
        return {
            "seeds": self._seeds.copy(),
            "actions": [self._rows_in(bytes(log)) for log in self._actions],
            "fingerprints": self._fingerprints(),
        }

    def restore(self, state: Tree) -> None:
        self._replay(np.arange(self.spec.copies), state["seeds"], state["actions"])
        if (self._fingerprints() != state["fingerprints"]).any():
            raise CannotRestoreError(_DIFFERS)

    def _save(self, copies: np.ndarray) -> Arrays:
        actions = objects([bytes(self._actions[i]) for i in copies.tolist()])
        return {"seeds": self._seeds[copies], "actions": actions}

    def _load(self, copies: np.ndarray, snapshots: Arrays) -> None:
        """Slow, but it asks nothing of the game."""
        self._replay(copies, snapshots["seeds"], list(map(self._rows_in, snapshots["actions"])))
        for name, part in self.now.obs.items():
            if not np.array_equal(part[copies], snapshots[f"obs:{name}"]):
                raise GameError(f"{_DIFFERS}, so it cannot be put back.")

    def _rows_in(self, log: bytes) -> np.ndarray:
        layout = self.spec.actions
        return np.frombuffer(log, layout.dtype).reshape(-1, self.spec.seats * layout.width)

    def _replay(self, copies: np.ndarray, seeds: np.ndarray, actions: list[np.ndarray]) -> None:
        if not actions:
            return
        if max(map(len, actions)) > limits.REPLAYED_ACTIONS:
            raise CannotRestoreError(
                f"a game in progress is over {limits.REPLAYED_ACTIONS:,} steps, too long to replay"
            )
        spec, now = self.spec, self.now
        which, (lengths, firsts, every_seed) = (
            np.zeros(spec.copies, bool),
            np.zeros((3, spec.copies), np.int64),
        )
        which[copies], every_seed[copies], lengths[copies] = True, seeds, list(map(len, actions))
        played, firsts[copies] = (
            np.concatenate(actions),
            np.cumsum(lengths[copies]) - lengths[copies],
        )
        self.reset(which, every_seed, np.zeros(spec.copies, np.int64))
        for t in range(lengths.max()):
            rows = played.take(firsts + t, axis=0, mode="clip").reshape(spec.copies, spec.seats, -1)
            if any_set(now.ended & (going := lengths > t)) or not self._are_legal(rows, going):
                raise CannotRestoreError(_DIFFERS)
            self._advance(rows, going)

    def _are_legal(self, rows: np.ndarray, going: np.ndarray) -> bool:
        if self.now.legal is None:
            return True
        due = self.now.to_act & going[:, None]
        return all_set(self.spec.actions.allows(self.now.legal[due], rows[due]))

    def close(self) -> None:
        self._close_simulator()
        while self._envs:
            self._envs.popitem()[1].close()
