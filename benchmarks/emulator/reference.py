"""ale-py, as a black box: with a real game, or with a ROM of our own under a game's name."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from ale_py import ALEInterface, LoggerMode, roms

from playfield.atari2600 import Variant
from playfield.atari2600.games import games


def variant_of(name: str, mode: int | None = None, difficulty: int = 0) -> Variant:
    """Whether or not it has passed."""
    game = games()[name]
    rom = roms.get_rom_path(name).read_bytes()
    return Variant(game, rom, game.default_mode if mode is None else mode, difficulty)


def load(name: str, rom: bytes | None = None) -> ALEInterface:
    """ale-py takes the rules from a file's name, when it does not know the ROM."""
    ALEInterface.setLoggerMode(LoggerMode.Error)
    ale = ALEInterface()
    ale.setFloat("repeat_action_probability", 0.0)
    ale.setInt("random_seed", 1)
    with TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.bin")
        path.write_bytes(rom or roms.get_rom_path(name).read_bytes())
        ale.loadROM(path)
    return ale


def start(variant: Variant) -> ALEInterface:
    ale = load(variant.game.name)
    ale.setMode(variant.mode)
    ale.setDifficulty(variant.difficulty)
    ale.reset_game()
    return ale


def restarter(ale: ALEInterface) -> Callable[[], None]:
    """What takes a newly started emulator back to its start, in the way that Playfield does."""
    snapshot = ale.cloneState(include_rng=True)
    ale.act(0)

    def restart() -> None:
        ale.restoreState(snapshot)
        for _ in range(3):
            ale.act(0)
        ale.restoreState(snapshot)

    restart()
    return restart
