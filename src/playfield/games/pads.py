"""Pads. That of the Genesis is what `runner` borrows and the contest's agents expect."""

from playfield.core.errors import BadInputError
from playfield.core.game import GameSpec

GENESIS = ("B", "A", "MODE", "START", "UP", "DOWN", "LEFT", "RIGHT", "C", "Y", "X", "Z")


def _masks(presses: str) -> tuple[int, ...]:
    held = ([GENESIS.index(button) for button in press.split("+")] for press in presses.split())
    return (0, *sorted(sum(1 << place for place in places) for places in held))


GENESIS_GROUPS = tuple(
    map(_masks, ("UP DOWN", "LEFT RIGHT", "A B C X Y Z A+B B+C A+X B+Y C+Z X+Y Y+Z"))
)
"""What can be held at once: one mask from each group."""


def find_button(name: str, spec: GameSpec, player: str) -> int:
    pad = [button.upper() for button in spec.buttons]
    if name.upper() not in pad or spec.masked:
        raise BadInputError(
            f"{player} needs a pad with the button {name}, and {spec.name} has "
            f"{', '.join(pad) or 'no pad'}. Try runner, or a retro: game."
        )
    return pad.index(name.upper())
