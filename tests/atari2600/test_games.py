"""The short form of `python -m benchmarks.emulator`."""

import hashlib

import numpy as np
import pytest
from ale_py import roms

from benchmarks.emulator import lockstep, rules, tapes
from benchmarks.emulator.reference import variant_of
from playfield.atari2600 import UnavailableError, find
from playfield.atari2600.games import games, passed
from playfield.games.atari.cartridge import Cartridge
from playfield.games.settings import Rules

# Between them: each kind of cartridge and of controller, and the longer starts.
SAMPLE = [
    ("pong", 1, 3),
    ("breakout", 8, 0),
    ("qbert", 0, 0),
    ("battle_zone", 2, 0),
    ("double_dunk", 5, 0),
    ("montezuma_revenge", 0, 0),
    ("robotank", 0, 0),
    ("wizard_of_wor", 0, 1),
    ("alien", 3, 0),
]


def play(variant, frames):
    tape = tapes.make(variant, "random", frames, seed=7)
    return [tape], [lockstep.trace(variant, tape)]


@pytest.mark.parametrize(("name", "mode", "difficulty"), SAMPLE)
def test_the_interpreter_keeps_in_step_with_ale_py(name, mode, difficulty):
    variant = variant_of(name, mode, difficulty)
    assert lockstep.first_difference(variant, *play(variant, 600), translate=False) is None


@pytest.mark.parametrize("name", ["breakout", "tutankham"])
def test_the_translation_keeps_in_step_with_ale_py(name):
    variant = variant_of(name)
    played, traces = play(variant, 2500)
    assert traces[0][:, 0].any()
    assert lockstep.first_difference(variant, played, traces) is None


def test_a_difference_is_found_and_described():
    variant = variant_of("pong")
    played, traces = play(variant, 20)
    wrong = variant._replace(game=type(variant.game)(**vars(variant.game) | {"first_line": 35}))
    found = lockstep.first_difference(wrong, played, traces, translate=False)
    assert (found.frame, "pixels, from row" in found.description) == (0, True)


@pytest.mark.parametrize("name", ["qbert", "tennis", "riverraid", "yars_revenge", "space_invaders"])
def test_the_rules_on_ram_that_play_does_not_reach(name):
    assert rules.first_difference(name, 400) is None


def test_every_game_has_passed_as_ale_py_ships_it():
    for name, game in games().items():
        rom = roms.get_rom_path(name).read_bytes()
        assert hashlib.md5(rom).hexdigest() == game.md5
        assert find(rom)[::2] == (game, game.default_mode)
    listed = {(g.md5, int(m), d) for g in games().values() for m in g.modes for d in g.difficulties}
    assert passed() <= listed


@pytest.mark.slow
@pytest.mark.parametrize("name", games())
def test_each_game_has_the_actions_that_ale_py_offers(name):
    offered = Cartridge(name, Rules()).actions
    assert games()[name].actions.split() == [action.name for action in offered]


def test_what_has_not_passed_is_refused():
    pong = roms.get_rom_path("pong").read_bytes()
    with pytest.raises(UnavailableError, match="pong in mode 7 at difficulty 0"):
        find(pong, mode=7)
    with pytest.raises(UnavailableError, match="rules of this ROM"):
        find((np.frombuffer(pong, np.uint8) ^ 1).tobytes())
