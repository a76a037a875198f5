"""What a member did in its game, for novelty search."""

import numpy as np

from playfield.algos.common.behaviour import OwnBehaviour
from playfield.core.game import Game, Step
from playfield.games.config import GameConfig
from playfield.games.transforms.base import Transform

_POSITION = ("x", "y", "progress")


class Behaviours(Transform):
    """The first that applies: the user's function of the last observation, Atari's RAM through the
    game, the final position, or the last observation itself."""

    def __init__(self, inner: Game, game_config: GameConfig, ram_every: int) -> None:
        super().__init__(inner)
        reference, self._steps = game_config.settings.wrappers.behaviour, 0
        self._own = OwnBehaviour(reference) if reference else None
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
            return self._own(self, step, np.array([copy]))[0]
        if self._ram_every:
            return np.asarray(self.ram(copy))
        position = [step.extras[name][copy] for name in _POSITION if name in step.extras]
        parts = position or [part[copy] for part in step.obs.values()]
        return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)
