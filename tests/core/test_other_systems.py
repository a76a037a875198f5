"""What goes wrong on Windows and macOS, as far as Linux can show it."""

import os
import shlex
import subprocess
import threading
from pathlib import Path

import llvmlite.binding as llvm
import pytest
from hypothesis import given
from hypothesis import strategies as st

import playfield
from playfield.core import limits, storage
from playfield.core.deadline import Late, deadline
from playfield.core.terminal import command_line, expand_wildcards
from playfield.games.atari import cartridge, roms
from playfield.nets.cpu import llvm_gemm
from tests.helpers import PLAYFIELD, REPOSITORY, quick_train


@pytest.fixture
def held(monkeypatch):
    """Refuses to rename anything, as many times as it is told to."""
    refusals, rename = [], Path.replace

    def refuse(path, target):
        if refusals and refusals.pop():
            raise PermissionError(13, "Access is denied")
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", refuse)
    return refusals


def test_a_file_that_another_program_holds_is_tried_again(held):
    held += [True] * 5
    storage.write_bytes(Path("agent"), b"new")
    assert Path("agent").read_bytes() == b"new"


def test_a_file_that_stays_held_gets_the_true_cause_and_is_kept(held, monkeypatch):
    monkeypatch.setattr(limits, "HELD_FILE_SECONDS", 0)
    Path("agent").write_bytes(b"old")
    held.append(True)
    with pytest.raises(playfield.PlayfieldError, match="Close any program that has it open"):
        storage.write_bytes(Path("agent"), b"new")
    assert [path.read_bytes() for path in Path().iterdir()] == [b"old"]


@given(st.lists(st.text(), min_size=1))
def test_a_posix_command_keeps_its_words(words):
    assert shlex.split(command_line(words, "posix")) == words


@pytest.mark.parametrize(
    ("word", "cmd", "powershell"),
    [
        (r"runs\pong-001", r"runs\pong-001", r"runs\pong-001"),
        ("it's & more", '"it\'s & more"', "'it''s & more'"),
        ("%PATH% $x", '""^%"PATH"^%" $x"', "'%PATH% $x'"),
        ("my runs\\", '"my runs\\\\"', "'my runs\\'"),
    ],
)
def test_a_word_stays_text_in_windows_shells(word, cmd, powershell):
    assert [command_line([word], shell) for shell in ("cmd", "powershell")] == [cmd, powershell]


def test_wildcards_are_expanded_where_the_shell_does_not():
    for name in ("b.json", "a.json"):
        Path(name).touch()
    assert expand_wildcards(["*.json", "*.bk2"]) == ["a.json", "b.json", "*.bk2"]


def test_a_deadline_holds_without_signals():
    late = []

    def spin():
        with pytest.raises(Late) as caught, deadline(0.01):
            all(True for _ in iter(int, 1))
        late.append(caught)

    (thread := threading.Thread(target=spin, daemon=True)).start()
    thread.join(60)
    assert late


def test_a_folder_with_only_the_file_managers_clutter_is_empty():
    Path("run").mkdir()
    Path("run/.DS_Store").touch()
    assert quick_train("cartpole", out="run").status == "finished"


def test_the_emulator_is_given_only_ascii_paths(monkeypatch):
    class Narrow(cartridge.ALEInterface):
        def loadROM(self, path):  # noqa: N802
            assert str(path).isascii()
            super().loadROM(path)

    monkeypatch.setattr(cartridge, "ALEInterface", Narrow)
    Path("乒乓 ♥.bin").write_bytes(roms.path_of("pong").read_bytes())
    options = {"episodes": 1, "game_settings": {"max_steps": 5, "workers": 0}}
    assert playfield.evaluate("random", "乒乓 ♥.bin", **options).lengths == [5]


def test_a_game_can_print_any_character_to_a_narrow_console():
    Path("café.py").write_text(
        "from tests.probes import Counter\nclass Game(Counter):\n    print('♥')\n", "utf-8"
    )
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPATH": str(REPOSITORY)}
    words = [*PLAYFIELD, "eval", "random", "--game", "café.py:Game", "--episodes", "1"]
    done = subprocess.run(words, env=environment, capture_output=True, check=True)
    assert "♥" in done.stderr.decode()


@pytest.mark.parametrize("triple", ["arm64-apple-darwin", "x86_64-pc-windows-msvc"])
def test_the_compiled_layers_compile_for_other_systems(triple):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    code = llvm_gemm._module(
        (llvm_gemm.Axis(5, left=1, right=32),), llvm_gemm.Axis(9, 32, 5), 32, ""
    )
    machine = llvm.Target.from_triple(triple).create_target_machine()
    assert "add_products" in machine.emit_assembly(llvm.parse_assembly(str(code)))
