"""Turning a pad's buttons into a short list of presses to choose from."""

import numpy as np

from playfield.core.errors import BadInputError, did_you_mean
from playfield.core.game import GameSpec

NAMED_SETS = {
    "sonic": ("LEFT", "RIGHT", "LEFT+DOWN", "RIGHT+DOWN", "DOWN", "DOWN+B", "B"),
    "basic": ("LEFT", "RIGHT", "RIGHT+DOWN", "B"),
    "shooter": ("NOOP", "LEFT", "RIGHT", "B", "LEFT+B", "RIGHT+B"),
}


def spelt_out(presses: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(each for press in presses for each in NAMED_SETS.get(press.lower(), (press,)))


def press_table(presses: tuple[str, ...], spec: GameSpec) -> np.ndarray:
    """The buttons held down for each press, [presses, buttons], in the game's own order."""
    if spec.masked or not spec.buttons:
        raise BadInputError(
            f"--game.buttons needs a pad: MultiBinary actions with no mask, and their names in the "
            f"environment's `buttons`. {spec.name} has none, so leave it out."
        )
    pad = [button.upper() for button in spec.buttons]
    presses = spelt_out(presses)
    table = np.zeros((len(presses), len(pad)), np.int64)
    for row, press in zip(table, presses, strict=True):
        for button in sorted(set(press.upper().split("+")) - {"NOOP"}):
            if button not in pad:
                raise BadInputError(
                    f"{spec.name} has no button {button}.{did_you_mean(button, pad)} "
                    f"Its buttons are {', '.join(pad)}."
                )
            row[pad.index(button)] = 1
    return table
