"""A few random steps of an environment, to learn what it does not declare."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from playfield.core.errors import GameError
from playfield.core.game import GameSpec, Step
from playfield.core.seeding import PerRowRng, derive
from playfield.core.spaces import with_leaves
from playfield.games.config import GameConfig, GameInfo
from playfield.games.gym.copies import Copies
from playfield.games.gym.vector import Vector
from playfield.games.zoo.source import ZooCopies

_STEPS = 8
_STEPS_WITH_SEATS = 200  # for an agent to go out and come back
_NO_LIVES = np.iinfo(np.int64).min


def _widened(space: Space[Any]) -> Space[Any]:
    if isinstance(space, spaces.Box) and space.dtype.kind == "f":
        return spaces.Box(space.low.astype(float), space.high.astype(float), dtype=np.float64)
    return space


def trial_spec(game_config: GameConfig, spec: GameSpec) -> GameSpec:
    """With room for all that the game might turn out to show."""
    if game_config.game.family == "user":
        wide = {name: _widened(part) for name, part in spec.parts.items()}
        spec = replace(spec, observation_space=with_leaves(spec.observation_space, wide))
    return replace(
        spec,
        masked=spec.actions.choices > 0,
        extras={"lives": np.int64} if spec.seats == 1 and spec.independent else {},
        respawns=spec.seats > 1,
    )


class Trial:
    def __init__(
        self, game_config: GameConfig, game_info: GameInfo, source: Copies | Vector
    ) -> None:
        self._game_info, self._source, self._own = (
            game_info,
            source,
            game_config.game.family == "user",
        )
        self._steps: list[Step] = []
        self._everyone = np.ones(source.spec.copies, bool)
        self._has_lives = False

    def reset(self) -> GameInfo:
        if (lives := self._source.now.extras.get("lives")) is not None:
            lives.fill(_NO_LIVES)
        zeros = np.zeros(len(self._everyone), np.uint64)
        self._steps = [self._source.reset(self._everyone, zeros, zeros)]
        self._has_lives = lives is not None and lives[0] != _NO_LIVES
        return self._findings()

    def play(self) -> GameInfo:
        source, spec, now = self._source, self._source.spec, self._steps[0]
        rows = self._everyone.repeat(spec.seats)
        streams, seconds = PerRowRng(derive(0, "trial", len(rows))), []
        with suppress(GameError):  # the real copies will meet it too, and say at which step
            for _ in range(_STEPS_WITH_SEATS if self._own and spec.seats > 1 else _STEPS):
                legal = None if now.legal is None else np.concatenate(now.legal)
                if legal is not None and spec.actions.empty_masks(legal)[now.to_act.ravel()].any():
                    break
                actions = spec.actions.random(streams, legal, rows).reshape(*now.to_act.shape, -1)
                start = time.perf_counter()
                now = source.step(actions, self._everyone)
                seconds.append(time.perf_counter() - start)
                self._steps += [now] * (len(self._steps) <= _STEPS)
                if now.ended.any():
                    break
        if self._own or not seconds:  # the user's own games go to workers whatever they cost
            return self._findings()
        start = time.perf_counter()
        source.step(actions, ~self._everyone)  # what a step costs besides the game
        own_seconds = max(0.0, float(np.median(seconds)) - (time.perf_counter() - start))
        return replace(self._findings(), step_seconds=own_seconds)

    def _findings(self) -> GameInfo:
        source, spec = self._source, self._game_info.spec
        wide = {
            name: _widened(part)
            for name, part in spec.parts.items()
            if _loses_information(np.concatenate([step.obs[name] for step in self._steps]), part)
        }
        spec = replace(
            spec,
            observation_space=with_leaves(spec.observation_space, wide),
            masked=source.spec.masked and source.offers_masks,
            extras={"lives": np.int64} if self._has_lives else {},
            respawns=isinstance(source, ZooCopies) and source.saw_a_return,
        )
        if isinstance(source, Vector) and not spec.max_steps:
            spec = replace(spec, max_steps=source.time_limit)
        return replace(self._game_info, spec=spec)


def _loses_information(seen: np.ndarray, space: Space[Any]) -> bool:
    """Whether the declared floats are too coarse for the values [steps, P, ...] that the game gave,
    as float32 is for a time in seconds."""
    if seen.dtype == space.dtype:
        return False
    with np.errstate(all="ignore"):
        error = abs(seen.astype(space.dtype) - seen).max(axis=0)
        spread, size = np.ptp(seen, axis=0), abs(seen).max(axis=0)
        varies = spread > 1e-12 * size  # by more than float64's own rounding
        return bool(((error >= 0.5) | (varies & (error > spread / 10))).any())
