"""Random programs that use the TIA, the timer and the CPU, on the core and on ale-py."""

import random

import numpy as np
import pytest

from benchmarks.emulator import reference
from benchmarks.emulator.assembler import VSYNC, assemble, rom, wait
from playfield.atari2600.hardware.opcodes import OPCODES, Mode
from playfield.atari2600.hardware.palette import PALETTE
from playfield.atari2600.hardware.tia import REGISTERS
from playfield.atari2600.memory import STATE_BYTES
from tests.atari2600.bench import console

# Each frame clears the TIA, waits for some lines, runs what is in RAM, and saves the collisions.
FRAME = f"""
jmp frame
back: ldx $EE; rest: sta WSYNC; dex; bne rest
ldx #7; save: lda 0,x; sta $F0,x; dex; bpl save
frame: cld; ldx #$FD; txs; {VSYNC}; sta WSYNC
ldx #$2C; clear: sta 0,x; dex; cpx #3; bne clear; sta VBLANK; sta GRP0; sta GRP1
lda #$10; sta COLUP0; lda #$20; sta COLUP1; lda #$30; sta COLUPF; lda #$40; sta COLUBK
lda $FF; cmp #$A5; beq ready; lda #250; sta $EE; jmp back
ready: sta WSYNC; ldx $EF; line: sta WSYNC; dex; bne line; jmp $80
"""
WRITTEN = [name for name in REGISTERS[1:] if not name.startswith("AUD")]


class Both:
    def __init__(self):
        self.ale, self.core = reference.load("asterix", rom(FRAME)), console(rom(FRAME))
        self.ram = self.core.fields["riot"]["ram"]
        self.ram[:] = self.ale.getRAM()
        self.core.play([0] * 4)
        self.start = self.ale.cloneState(), self.core.row[:STATE_BYTES].copy()

    def compare(self, source, lines=40, frames=1):
        code = assemble(f"{source}; jmp $F003", 0x80)
        assert len(code) <= 0x53  # there lies a byte that could end the game
        self.ale.restoreState(self.start[0])
        self.core.row[:STATE_BYTES] = self.start[1]
        self.ram[: len(code)] = list(code)
        self.ram[[0x53, 0x6E, 0x6F, 0x7F]] = 0, 250 - lines, lines, 0xA5
        for at, value in enumerate(self.ram.tolist()):
            self.ale.setRAM(at, value)
        for _ in range(frames):
            self.ale.act(0)
            self.core.play([0])
            assert self.ram.tolist() == self.ale.getRAM().tolist(), source
        assert (self.core.repaint() == self.ale.getScreen()).all(), source


@pytest.fixture(scope="module")
def both():
    return Both()


@pytest.mark.parametrize("lines", [28, 40, 238], ids=["top", "middle", "bottom"])
def test_random_writes_paint_and_collide_alike(both, lines):
    draw = random.Random(lines)
    for _ in range(600):
        some = [*draw.sample(WRITTEN, draw.choice([4, 8, 20])), "GRP0", "RESP0", "HMOVE"]
        steps = [
            f"lda #{draw.choice([0, 255, draw.randrange(256)])}; sta {draw.choice(some)};"
            + wait(draw.choice([0, 0, 2, 3, 5, 7]))
            for _ in range(10)
        ]
        both.compare("".join(steps), lines)


def test_hmove_at_every_cycle_and_resets_after_it(both):
    show = "lda #255; sta GRP0; sta GRP1; sta ENAM0; sta ENAM1; sta ENABL"
    for cycle in range(3, 79):
        late = f"sta WSYNC; {wait(cycle - 3 + 76 * (cycle == 4))} sta HMOVE"
        motions = f"lda #{cycle * 16 & 255}; sta HMP0; lda #$70; sta HMM1; lda #$80; sta HMBL"
        both.compare(f"{motions}; {late}; {show}")
    for cycle in (3, 5, 78):
        for gap in (3, 6, 7, 18, 19, 20):
            for reset in ("RESM0", "RESM1", "RESBL"):
                both.compare(
                    f"sta WSYNC; {wait(cycle - 3)} sta HMOVE; {wait(gap - 3)} sta {reset}; {show}"
                )


def test_the_timer_before_and_after_it_runs_out(both):
    draw = random.Random(0)
    for _ in range(200):
        reads = [
            f"{wait(draw.randrange(2, 14))} lda {draw.choice(['INTIM', 'TIMINT'])}; sta {0xE0 + i};"
            for i in range(5)
        ]
        timer = draw.choice(["TIM1T", "TIM8T", "TIM64T", "T1024T"])
        both.compare(f"lda #{draw.choice([0, 1, 2, 5, 30])}; sta {timer};" + "".join(reads))


def test_every_instruction_has_the_same_result_and_time(both):
    draw = random.Random(0)
    for opcode, (name, mode, _) in [
        *OPCODES.items(),
        *[(c, OPCODES[c]) for c in (0x69, 0xE9)] * 80,
    ]:
        if name in ("JMP", "JSR", "RTS", "RTI", "BRK", "TXS"):
            continue
        a, value, flags = (draw.randrange(256) for _ in range(3))
        operand = {Mode.IMMEDIATE: value, Mode.RELATIVE: 0, Mode.INDIRECT_X: 0xE8 - 1}
        first = operand.get(mode, 0xE8 if mode is Mode.INDIRECT_Y else 0xE4)
        code = "".join(f"byte {b};" for b in [opcode, first, 0][: 1 + mode.operand_bytes])
        both.compare(
            f"lda #{value}; sta $E4; sta $E5; lda #$E4; sta $E8; lda #0; sta $E9; ldx #1; ldy #1;"
            f"lda #99; sta TIM1T; lda #{flags}; pha; lda #{a}; plp; {code}"
            "php; sta $E0; stx $E1; sty $E2; lda INTIM; sta $E3"
        )


def test_the_bits_that_the_tia_does_not_drive(both):
    for read in ("lda $3D", "lda $0136", "ldx #$15; lda $20,x", "ldx #$FF; txs; pla", "lda $7E"):
        both.compare(f"{read}; sta $E0")


def test_frames_that_are_short_too_long_or_never_end():
    both = Both()
    both.compare("lda #$88; sta COLUBK", frames=2)
    both.compare("inc $E0; lda $E0; asl; sta COLUBK; lda #9; sta $EE", frames=1)
    both.compare("again: sta WSYNC; inc $E0; lda $E0; sta COLUBK; jmp again", frames=3)
    both.compare("again: inc $E0; bne again; inc $E1; jmp again", frames=1)


def test_the_palette(both):
    both.compare("ldx #0; next: sta WSYNC; stx COLUBK; inx; inx; bne next; lda #80; sta $EE")
    assert len(np.unique(both.ale.getScreen())) == 128
    assert (PALETTE[both.ale.getScreen()] == both.ale.getScreenRGB()).all()
