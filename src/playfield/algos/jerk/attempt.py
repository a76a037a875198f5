"""One game of one copy. Presses are masks of buttons."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from playfield.algos.jerk.settings import JerkSettings


class Pad(NamedTuple):
    left: int
    right: int
    jump: int
    buttons: int


@dataclass
class Attempt:
    level: int
    script: list[int] = field(default_factory=list)
    replaying: int = 0
    """The number of the solution in `script`, or 0 while exploring."""
    presses: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    retreating: bool = False
    move_began: int = 0
    jump_left: int = 0

    def choose(self, settings: JerkSettings, pad: Pad, rng: np.random.Generator) -> int:
        if len(self.presses) < len(self.script):
            return self.script[len(self.presses)]
        if settings.queue:
            return int(rng.integers(1 << pad.buttons)) | pad.right
        return 0 if self.replaying else self._explore(settings, pad, rng)

    def _explore(self, settings: JerkSettings, pad: Pad, rng: np.random.Generator) -> int:
        length = settings.back_steps if self.retreating else settings.run_steps
        if len(self.presses) - self.move_began >= length:
            stuck = sum(self.rewards[self.move_began :]) <= settings.back_below
            self.retreating = stuck and not self.retreating
            self.move_began, self.jump_left = len(self.presses), 0
        if not self.jump_left and rng.random() < settings.jump:
            self.jump_left = settings.jump_steps
        jump, self.jump_left = pad.jump * bool(self.jump_left), max(0, self.jump_left - 1)
        return (pad.left if self.retreating else pad.right) | jump
