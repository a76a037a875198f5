"""A few random steps of an environment, to learn what it does not declare."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from playfield.core.errors import GameError
from playfield.core.game import GameSpec
from playfield.core.spaces import with_leaves
from playfield.games.config import GameConfig, GameInfo
from playfield.games.gym.copies import Copies
from playfield.games.gym.sampling import GameClock, Sample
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
        if type(source) is Copies:
            source.time_with(clock := GameClock())
            self._sample = Sample(source, clock)
        else:
            self._sample = Sample(source)
        self._has_lives = self._failed = False

    def reset(self) -> GameInfo:
        if (lives := self._source.now.extras.get("lives")) is not None:
            lives.fill(_NO_LIVES)
        self._sample.start(np.zeros(self._source.spec.copies, np.uint64))
        self._has_lives = lives is not None and lives[0] != _NO_LIVES
        return self._findings()

    def play(self) -> GameInfo:
        try:
            for _ in range(
                _STEPS_WITH_SEATS if self._own and self._source.spec.seats > 1 else _STEPS
            ):
                self._sample.step()
                if self._sample.now.ended.any():
                    break
        except GameError:  # the real copies will meet it too, and say at which step
            self._failed = True
        self._game_info = self._findings()
        return self._sample.findings(self._game_info)

    def play_on(self) -> GameInfo:
        """This goes by the clock, so nothing in the spec may depend on it."""
        if not self._failed:
            self._source.ignore_missing_masks()
            self._sample.play_on()
        return self._sample.findings(self._game_info)

    def _findings(self) -> GameInfo:
        source, spec = self._source, self._game_info.spec
        wide = {
            name: _widened(part)
            for name, part in spec.parts.items()
            if _loses_information(
                np.concatenate([step.obs[name] for step in self._sample.steps[: _STEPS + 1]]), part
            )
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
