import random
import re

import numpy as np
import pytest

from benchmarks.emulator.assembler import VSYNC, assemble, rom
from benchmarks.emulator.reference import variant_of
from playfield.atari2600 import Batch, UnavailableError, cache, find, libraries, observations
from playfield.atari2600.compiler import machine
from playfield.atari2600.compiler.functions import Module
from playfield.atari2600.hardware.cpu import BRANCHES, JUMPS
from playfield.atari2600.hardware.opcodes import OPCODES
from playfield.atari2600.memory import LAYOUT
from playfield.atari2600.translator import translate
from playfield.atari2600.workspace import cartridge_fields
from playfield.games.transforms.images import taps
from tests.atari2600.bench import console


def translation_of(rom, frames, **keys):
    warm = console(rom, **keys)
    warm.play([0] * frames)
    return translate(cartridge_fields(warm.variant), *warm.profile)


def interpreted_share(rom, frames=12, **keys):
    """After a check that the translation changes nothing."""
    library = machine.Library(machine.compile_text(translation_of(rom, frames, **keys)))
    slow, quick = console(rom, **keys), console(rom, **keys)
    quick.fields["run"]["translated"] = library.address("translated")
    for _ in range(frames):
        slow.play([0])
        quick.play([0])
        assert quick.row.tolist() == slow.row.tolist()
    return quick.fields["run"]["interpreted"] / slow.fields["run"]["interpreted"]


def every_instruction():
    draw, source = random.Random(0), ""
    for opcode, (name, mode, _) in draw.sample(sorted(OPCODES.items()), len(OPCODES)):
        operand = [draw.randrange(256), draw.choice([0x00, 0x01, 0x02, 0xF1])]
        if name not in JUMPS:
            code = [opcode, 1, 0xE8] if name in BRANCHES else [opcode, *operand]
            source += "".join(
                f"byte {b};" for b in code[: 1 + mode.operand_bytes + (name in BRANCHES)]
            )
    calls = "ldx #$FF; txs; jsr routine; brk; nop"
    return rom(f"jmp go; rti; routine: rts; go: {source} {calls}; {VSYNC}; jmp go", 0xF003)


def test_every_instruction_means_the_same_translated():
    assert interpreted_share(every_instruction(), frames=60) < 0.01


def test_waits_for_the_timer_end_at_the_same_cycle():
    loops = [("lda INTIM", "bne"), ("ldx INTIM", "bpl"), ("bit TIMINT", "bpl")]
    source = "".join(
        f"lda $80; and #{most}; sta {timer}; w{i}{timer}: {read}; {branch} w{i}{timer};"
        "lda INTIM; adc $81; sta $81;"
        for i, (read, branch) in enumerate(loops)
        for timer, most in (("TIM8T", 255), ("TIM64T", 31))
    )
    assert interpreted_share(rom(f"go: inc $80; {source} {VSYNC}; jmp go"), frames=256) < 0.5


def test_a_frame_that_never_ends_and_code_in_ram_are_left_to_the_interpreter():
    in_ram = "lda #$E8; sta $90; lda #$60; sta $91; ldx #$FF; txs; jsr $90; stx $82"
    stuck = "lda $80; cmp #5; bne on; spin: inc $81; bne spin; inc $83; bpl spin; on: nop"
    assert 0 < interpreted_share(rom(f"go: inc $80; {in_ram}; {stuck}; {VSYNC}; jmp go")) < 1


def test_banks_switch_in_mid_run():
    """Each bank has the same code, but for the cell that it counts in."""
    switches = "lda $FFF6; inc {0}; ldx $80; lda $FFF6,x; inc {0}; sta $FFF9; inc {0}"
    source = f"go: inc $80; lda $80; and #3; sta $80; {switches}; {VSYNC}; jmp go"
    assert len(assemble(source.format(0x90))) < 0x100
    banks = b"".join(rom(source.format(0x90 + bank)) for bank in range(4))
    assert interpreted_share(banks, cartridge="F6") < 0.5


@pytest.mark.parametrize("triple", ["arm64-apple-darwin", "x86_64-pc-windows-msvc"])
def test_the_code_compiles_for_other_systems_and_needs_no_library(triple):
    machine.llvm().initialize_all_targets()
    machine.llvm().initialize_all_asmprinters()
    small = observations.small("grey", taps(210, 42), taps(160, 42))
    texts = [
        translation_of(rom(f"go: ldx $80; sta 0,x; lda 0,x; adc $81; {VSYNC}; jmp go"), 1),
        Module(LAYOUT).export(observations.observe, "grey", small).text(),
        libraries.interpreter_text(),
    ]
    for text in texts:
        code = machine.compile_text(text, machine.Target(triple))
        assert code[:4] == (b"\x7fELF" if "windows" in triple else b"\xcf\xfa\xed\xfe")
        assert not re.search(rb"mem(set|cpy|move)|bzero|chkstk|__u?(div|mod)|__aarch64", code)


@pytest.fixture
def cold(monkeypatch, tmp_path):
    """Nothing is in memory or on disk but the interpreter."""
    key = cache.key_of("interpreter")
    monkeypatch.setattr(libraries, "_LOADED", {key: libraries.interpreter()})
    code = cache.read(key)
    monkeypatch.setenv("PLAYFIELD_CACHE", str(tmp_path))
    if code:
        cache.write(key, code)
    return libraries._LOADED


def test_a_first_run_plays_on_while_it_is_translated_and_a_second_need_not(cold):
    slow = Batch(variant_of("freeway"), 2, "palette", translate=False)
    with Batch(variant_of("freeway"), 2, "palette") as first:
        assert not first.translated
        for step in range(40):
            assert step != 20 or first.wait_for_translation()
            for batch in (slow, first):
                batch.step(np.array([1, step % 3]), threads=2)
        assert np.array_equal(first.save(), slow.save())
        assert np.array_equal(first.observations, slow.observations)
    slow.close()
    del cold[libraries.translation_key(variant_of("freeway").game)]
    assert Batch(variant_of("freeway"), 2, "palette").translated


@pytest.mark.slow
def test_a_later_room_is_translated_once_play_has_reached_it(cold, monkeypatch):
    def interpreted_in_room_14(batch):
        batch.reset()
        batch.ram[:, 3], run = 14, batch.workspace.fields["run"]
        before = int(run["interpreted"])
        for _ in range(100):
            batch.step(np.zeros(1, int))
        return run["interpreted"] - before, batch.save().tolist()

    monkeypatch.setattr("playfield.atari2600.batch._INTERPRETED_A_TRANSLATION", 1000)
    variant = variant_of("montezuma_revenge")
    with Batch(variant, 1, "ram") as batch:
        assert batch.wait_for_translation()
        at_first, played = interpreted_in_room_14(batch)
        batch.wait_for_translation()
    del cold[libraries.translation_key(variant.game)]
    with Batch(variant, 1, "ram") as batch:
        later, played_later = interpreted_in_room_14(batch)
    assert later < at_first / 20
    assert played_later == played


@pytest.mark.usefixtures("cold")
def test_closing_stops_the_compiler():
    Batch(variant_of("solaris"), 1, "ram").close()  # and the suite fails if a process is left
    assert not list(cache.folder().glob("translation*"))


@pytest.mark.usefixtures("cold")
def test_a_damaged_or_foreign_file_is_ignored():
    cache.write("one", b"some code")
    assert cache.read("one") == b"some code"
    path = cache.folder() / "one.safetensors"
    good = path.read_bytes()
    path.with_stem("other").write_bytes(good)
    assert cache.read("other") is None
    for damaged in (good[:-1], good[:-1] + b"!", b"", b"\xff" * 99):
        path.write_bytes(damaged)
        assert cache.read("one") is None


def test_other_source_or_another_processor_has_other_keys(monkeypatch):
    keys = {cache.key_of("rules", 1), cache.key_of("rules", 2)}
    monkeypatch.setattr(cache, "_source", lambda: b"edited")
    keys.add(cache.key_of("rules", 1))
    monkeypatch.setattr(cache, "host", lambda: machine.Target("x86_64", "other"))
    assert len({*keys, cache.key_of("rules", 1)}) == 4


@pytest.mark.usefixtures("cold")
def test_no_folder_and_no_second_process_are_needed(monkeypatch, tmp_path):
    (tmp_path / "a file").touch()
    monkeypatch.setenv("PLAYFIELD_CACHE", str(tmp_path / "a file"))
    monkeypatch.setattr("sys.executable", str(tmp_path / "missing"))
    with Batch(variant_of("pong"), 1, "ram") as batch:
        batch.step(np.zeros(1, int))
        assert (batch.frames[0], batch.wait_for_translation()) == (1, False)


def test_a_system_that_forbids_generated_code_is_reported(monkeypatch):
    def refuse():
        raise OSError("cannot allocate executable memory")

    monkeypatch.setattr(machine.llvm(), "check_jit_execution", refuse)
    machine.llvm.cache_clear()
    with pytest.raises(UnavailableError, match="executable memory"):
        find(variant_of("pong").rom)
