"""Translates a ROM, after playing it for a while to see where its code goes. Standard input has the
profile of any earlier play, and then the ROM."""

import sys

import numpy as np

from playfield.atari2600.batch import Batch
from playfield.atari2600.compiler.machine import compile_text
from playfield.atari2600.games import Variant, identify
from playfield.atari2600.libraries import NO_PROFILE, read_profile, translation_key
from playfield.atari2600.translator import translate
from playfield.atari2600.workspace import cartridge_fields

_COPIES, _STEPS, _FRAME_SKIP = 2, 300, 12


def translation_text(variant: Variant, earlier: np.ndarray = NO_PROFILE) -> str:
    batch = Batch(variant, _COPIES, "ram", frame_skip=_FRAME_SKIP, translate=False)
    random, ended = np.random.default_rng(0), np.ones(_COPIES, bool)
    for _ in range(_STEPS):
        batch.reset(ended)
        batch.step(random.integers(len(batch.actions), size=_COPIES))
        ended = batch.terminated
    return translate(cartridge_fields(variant), *np.maximum(batch.workspace.profile, earlier))


def main() -> None:
    earlier = read_profile(sys.stdin.buffer.read(NO_PROFILE.nbytes))
    rom = sys.stdin.buffer.read()
    game = identify(rom)
    code = compile_text(translation_text(Variant(game, rom, game.default_mode, 0), earlier))
    sys.stdout.buffer.write(translation_key(game).encode() + code)


if __name__ == "__main__":
    main()
