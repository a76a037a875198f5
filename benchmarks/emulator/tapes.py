"""Play for the two emulators to repeat: random, or found by a search on our core."""

import re
from typing import NamedTuple

import numpy as np

from playfield.atari2600 import Batch, Variant
from playfield.atari2600.hardware.controllers import ACTIONS

STYLES = ("random", "search", "tampered", "search")
_TRIES, _STEPS, _FRAME_SKIP = 6, 30, 4
_LIFE = 10**7


class Tape(NamedTuple):
    """A game that ends is started again."""

    actions: np.ndarray
    """ale-py's number for each frame's action."""
    pokes: np.ndarray
    """Rows of (frame, index in RAM, value), to be set before that frame."""


def addresses(*expressions: str) -> list[int]:
    """The indices in RAM that rules read."""
    found = re.findall(r"\$(\w\w)", " ".join(expressions))
    return sorted({int(address, 16) & 0x7F for address in found})


def _wander(variant: Variant, random: np.random.Generator, length: int, holds: list[int]):
    own = [list(ACTIONS).index(name) for name in variant.game.actions.split()]
    return np.repeat(random.choice(own, length), random.choice(holds, length))[:length]


def make(variant: Variant, style: str, frames: int, seed: int) -> Tape:
    """A tampered tape is a search whose lives are put back, which takes it to late levels. Near
    its end the score is set just below its highest, so that it wraps around."""
    random = np.random.default_rng(seed)
    if style == "random":
        return Tape(_wander(variant, random, frames, [1, 4, 4, 8, 30]), np.zeros((0, 3), int))
    game, actions, pokes, raised = variant.game, [], [], False
    with Batch(variant, _TRIES, "ram", frame_skip=_FRAME_SKIP, full_actions=True) as batch:
        batch.reset()
        batch.step(np.zeros(_TRIES, int))
        actions += [0] * _FRAME_SKIP
        first_ram, first_lives = batch.ram[0].copy(), batch.lives[0]
        while len(actions) < frames:
            changes = []
            if style == "tampered" and len(actions) < 0.8 * frames:
                if 0 < batch.lives[0] < first_lives:
                    changes = [(at, first_ram[at]) for at in addresses(game.lives)[-1:]]
            elif style == "tampered" and not raised and game.lives != "0":
                raised = True
                changes = [(at, 0x99) for at in addresses(game.score) if "bcd" in game.score]
            for at, value in changes:
                batch.ram[:, at] = value
                pokes.append((len(actions), at, value))
            actions += _best_of_a_few(batch, variant, random)
    return Tape(np.array(actions[:frames]), np.array(pokes, int).reshape(-1, 3))


def _best_of_a_few(batch: Batch, variant: Variant, random: np.random.Generator) -> list[int]:
    plans = _wander(variant, random, _TRIES * _STEPS, [1, 2, 4, 8]).reshape(_TRIES, _STEPS)
    worth, frames = np.zeros((2, _TRIES), int)
    going = np.ones(_TRIES, bool)
    for actions in plans.T:
        batch.step(actions, active=going)
        worth += batch.reward * going
        frames += batch.frames * going
        going &= ~batch.terminated
    best = np.argmax(worth + _LIFE * batch.lives)
    batch.load(batch.save(best))
    if not going[best]:
        batch.reset()
    return np.repeat(plans[best], _FRAME_SKIP)[: frames[best]].tolist()
