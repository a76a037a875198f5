"""The table of games, and the record of which have matched ale-py."""

import csv
import functools
import hashlib
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from playfield.atari2600.compiler.machine import UnavailableError, llvm
from playfield.atari2600.hardware import controllers

TABLE = Path(__file__).with_name("games.toml")
RECORD = Path(__file__).with_name("passed.csv")
_PRESSES = {**controllers.ACTIONS, "RESET": controllers.RESET, "SELECT": controllers.SELECT}


@dataclass(frozen=True, kw_only=True)
class Game:
    """A row of `games.toml`, which says what each key means."""

    name: str
    md5: str
    actions: str = " ".join(controllers.ACTIONS)
    cartridge: str = "PLAIN"
    paddles: int = 0
    swapped: bool = False
    first_line: int = 34
    hmove_blanks: bool = True

    start: str = "RESET*4"
    select: str = ""
    modes: dict[str, int | str] = field(default_factory=lambda: {"0": 0})
    difficulties: list[int] = field(default_factory=lambda: [0])

    first_lives: int = 0
    memo: str = "0"
    over: str
    score: str
    reward: str = "gain"
    lives: str = "0"

    @property
    def default_mode(self) -> int:
        return int(next(iter(self.modes)))

    def opening(self, mode: int) -> list[int]:
        """What ale-py presses after it resets the console, frame by frame."""
        choice = self.modes[str(mode)]
        choosing = choice if isinstance(choice, str) else f" {self.select} " * choice
        return presses("NOOP*60 RESET*4 " + self.start.replace("MODE", choosing))


def presses(script: str) -> list[int]:
    steps = (word.partition("*") for word in script.split())
    return [_PRESSES[name] for name, _, frames in steps for _ in range(int(frames or 1))]


@functools.cache
def games() -> dict[str, Game]:
    rows = tomllib.loads(TABLE.read_text("utf-8"))
    return {name: Game(name=name, **row) for name, row in rows.items()}


@functools.cache
def passed() -> set[tuple[str, int, int]]:
    with RECORD.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file)
        return {(row["md5"], int(row["mode"]), int(row["difficulty"])) for row in rows}


class Variant(NamedTuple):
    """A ROM, and how it is to be started."""

    game: Game
    rom: bytes
    mode: int
    difficulty: int


def identify(rom: bytes) -> Game:
    md5 = hashlib.md5(rom, usedforsecurity=False).hexdigest()
    if not (game := next((game for game in games().values() if game.md5 == md5), None)):
        raise UnavailableError("The Atari core does not have the rules of this ROM.")
    return game


def find(rom: bytes, mode: int | None = None, difficulty: int | None = None) -> Variant:
    """Raises UnavailableError, unless this has matched ale-py and the core can run here."""
    game = identify(rom)
    variant = Variant(game, rom, game.default_mode if mode is None else mode, difficulty or 0)
    if (game.md5, variant.mode, variant.difficulty) not in passed():
        raise UnavailableError(
            f"The Atari core is not known to match ale-py on {game.name} "
            f"in mode {variant.mode} at difficulty {variant.difficulty}."
        )
    llvm()
    return variant
