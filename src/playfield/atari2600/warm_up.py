"""Translates the ROM on standard input, after playing it for a while to see where its code goes."""

import sys

import numpy as np

from playfield.atari2600.batch import Batch
from playfield.atari2600.compiler.machine import compile_text
from playfield.atari2600.games import Variant, identify
from playfield.atari2600.libraries import translation_key
from playfield.atari2600.translator import translate
from playfield.atari2600.workspace import cartridge_fields

_COPIES, _STEPS, _FRAME_SKIP = 2, 300, 12


def translation_text(variant: Variant) -> str:
    batch = Batch(variant, _COPIES, "ram", frame_skip=_FRAME_SKIP, translate=False)
    random, ended = np.random.default_rng(0), np.ones(_COPIES, bool)
    for _ in range(_STEPS):
        batch.reset(ended)
        batch.step(random.integers(len(batch.actions), size=_COPIES))
        ended = batch.terminated
    run = batch.workspace.fields["run"]
    return translate(cartridge_fields(variant), run["landings"], run["hints"])


def main() -> None:
    rom = sys.stdin.buffer.read()
    game = identify(rom)
    code = compile_text(translation_text(Variant(game, rom, game.default_mode, 0)))
    sys.stdout.buffer.write(translation_key(game).encode() + code)


if __name__ == "__main__":
    main()
