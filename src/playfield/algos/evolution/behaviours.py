"""What a member did in its game, for novelty search."""

import numpy as np

from playfield.core import usercode
from playfield.core.errors import BadInputError, GameError
from playfield.core.game import Game, Step
from playfield.core.spaces import join
from playfield.games.config import GameConfig
from playfield.games.transforms.base import Transform

_POSITION = ("x", "y", "progress")


class Behaviours(Transform):
    """The first that applies: the user's function of the last observation, Atari's RAM through the
    game, the final position, or the last observation itself."""

    def __init__(self, inner: Game, game_config: GameConfig, ram_every: int) -> None:
        super().__init__(inner)
        self._own, self._steps = game_config.settings.wrappers.behaviour, 0
        self._ram_every = ram_every if game_config.game.family == "atari" and not self._own else 0
        self.traces: list[list[np.ndarray]] = [[] for _ in range(self.spec.copies)]

    def after(self, step: Step) -> Step:
        self._steps += 1
        noting = (
            step.moved if self._ram_every and self._steps % self._ram_every == 0 else step.ended
        )
        for copy in np.flatnonzero(noting).tolist():
            self.traces[copy].append(self._describe(step, copy))
        return step

    def _describe(self, step: Step, copy: int) -> np.ndarray:
        if self._own:
            return self._ask_the_user(step, copy)
        if self._ram_every:
            return np.asarray(self.ram(copy))
        position = [step.extras[name][copy] for name in _POSITION if name in step.extras]
        parts = position or [part[copy] for part in step.obs.values()]
        return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)

    def _ask_the_user(self, step: Step, copy: int) -> np.ndarray:
        obs = join(
            self.spec.observation_space, (part[copy, 0].copy() for part in step.obs.values())
        )
        try:
            values = np.asarray(usercode.load(self._own)(obs), np.float32).ravel()
            if not np.isfinite(values).all():
                raise ValueError("it must return finite numbers")
        except BadInputError:
            raise
        except Exception as error:
            cause = f"The behaviour function {self._own} failed: {error!r}."
            raise GameError(cause, trace=usercode.user_traceback(error)) from error
        return values
