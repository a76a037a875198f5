"""Asks ale-py for its reward, lives and game over on any RAM at all.

ale-py takes a game's rules from the name of the ROM file. Under that name it gets a ROM that leaves
the RAM alone, so its answers are those for exactly the bytes that were set.
"""

import numpy as np
from ale_py import Action, ALEInterface

from benchmarks.emulator import assembler, reference
from benchmarks.emulator.tapes import addresses
from playfield.atari2600 import Batch, Variant, libraries
from playfield.atari2600.workspace import Workspace

# ale-py presses SELECT until the RAM shows its mode, so after that each idle frame changes it all.
_STILL = f"""
restore: ldy #127; copy: lda image,y; sta $80,y; dey; bpl copy
frame: ldy #200; line: sta WSYNC; dey; bne line; {assembler.VSYNC}
lda SWCHB; lsr; bcc restore; lsr; bcs unselected; ldx #1; bne frame
unselected: txa; beq frame; lda SWCHA; cmp #$FF; bne frame; bit INPT4; bpl frame
ldy #127; change: lda $80,y; clc; adc #37; sta $80,y; dey; bpl change; jmp frame
image:
"""
_TELLING = (0, 1, 2, 5, 0x80, 0x99, 0xFF)


def still(name: str, ram: np.ndarray) -> ALEInterface:
    """The game's rules on a console that starts with this RAM, and keeps it while FIRE is held."""
    return reference.load(name, assembler.rom(_STILL + ";".join(f"byte {byte}" for byte in ram)))


def _played(variant: Variant, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """RAM from random play, and from the ends of its games."""
    random, seen, ends = np.random.default_rng(0), [], []
    with Batch(variant, 1, "ram", frame_skip=8, translate=False) as batch:
        seen.append(batch.ram[0].copy())
        for _ in range(steps):
            batch.step(random.integers(len(batch.actions), size=1))
            seen.append(batch.ram[0].copy())
            if batch.terminated[0]:
                ends.append(seen[-1])
                batch.reset()
    return np.array(seen), np.array(ends or seen)


def first_difference(name: str, frames: int) -> str | None:
    """On RAM from play, with changes to some bytes that the rules read, or to all the others."""
    variant = reference.variant_of(name)
    game, (seen, ends) = variant.game, _played(variant, frames // 8)
    read = addresses(game.memo, game.over, game.score, game.reward, game.lives)
    ale, ours, random = still(name, seen[0]), Workspace(variant), np.random.default_rng(0)
    ours.boot()
    keep_score, tally = libraries.rules(game).entry_point("keep_score"), ours.fields["tally"]
    start, our_start, ram = ale.cloneState(), ours.row.copy(), seen[0]
    for frame in range(frames):
        ram = random.choice([ram, random.choice(seen), random.choice(ends)])
        if random.random() < 0.3:
            others = np.setdiff1d(np.arange(len(ram)), read)
            ram[others] = random.choice([*_TELLING, *random.integers(256, size=7)], len(others))
        for at in random.choice(read, random.integers(4)):
            ram[at] = random.choice([*_TELLING, random.integers(256), random.choice(seen[:, at])])
        for at, value in enumerate(ram.tolist()):
            ale.setRAM(at, value)
        theirs = (ale.act(Action.FIRE), ale.lives(), int(ale.game_over()))
        ours.fields["riot"]["ram"] = ram
        keep_score(ours.address)
        if theirs != (got := tuple(int(tally[key]) for key in ("reward", "lives", "over"))):
            shown = " ".join(f"${0x80 + at:X}={ram[at]:02X}" for at in read)
            return f"frame {frame}, {shown}: {theirs} in ale-py and {got} here"
        if ale.game_over():
            ale.restoreState(start)
            ours.row[:] = our_start
    return None
