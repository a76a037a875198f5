"""Compiles a game's expressions for its reward, lives and end."""

import operator
import re
from typing import Any

from playfield.atari2600.compiler.functions import Function
from playfield.atari2600.compiler.language import primitive
from playfield.atari2600.compiler.syntax import evaluate, inline
from playfield.atari2600.compiler.values import apply
from playfield.atari2600.games import Game
from playfield.atari2600.hardware.riot import riot
from playfield.atari2600.memory import tally


def _number(digits: tuple[int, ...], packed: bool) -> int:
    total = 0
    for value in digits:
        total = total * 100 + (value >> 4) * 10 + (value & 15) if packed else total * 10 + value
    return total


@primitive
def _bcd(function: Function, *pairs: int) -> Any:
    return inline(function, _number, [pairs, True])


@primitive
def _digits(function: Function, *digits: int) -> Any:
    return inline(function, _number, [digits, False])


def _blank(digit: int, blank: int) -> int:
    return 0 if digit == blank else digit


def _sprite(address: int) -> int:
    return address >> 3 if address & 7 == 0 and address < 80 else 0


_NAMES = {
    "ram": riot.ram,
    "was": tally,
    "bcd": _bcd,
    "digits": _digits,
    "blank": _blank,
    "sprite": _sprite,
    "min": min,
    "max": max,
}


@primitive
def _work_out(function: Function, game: Game) -> tuple[Any, ...]:
    names: dict[str, Any] = dict(_NAMES)
    for key in ("memo", "over", "score", "reward", "lives"):
        expression = re.sub(r"\$(\w\w)", r"ram[0x\1 & 0x7F]", getattr(game, key))
        names[key] = evaluate(function, expression, names)
        if key == "score":
            names["gain"] = apply(operator.sub, names[key], evaluate(function, "was.score", names))
    return tuple(names[key] for key in ("memo", "over", "score", "reward", "lives"))


def keep_score(game: Game) -> None:
    """The entry point, which is called after every frame."""
    tally.memo, over, tally.score, tally.reward, lives = _work_out(game)
    tally.over, tally.lives = bool(over), 0 if over else lives
