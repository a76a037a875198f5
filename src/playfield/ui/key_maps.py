"""`--keys`: the user's own table of keys and actions."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from playfield.core.errors import BadInputError
from playfield.core.game import GameSpec

_NO_KEY = "none"
_TAKEN = {"escape": "quits", "p": "pauses", "n": "steps a paused game"}
_NAMED = ("up", "down", "left", "right", "space", "return", "tab", "backspace", "home", "end")
_SIDED = [f"{side} {key}" for side in ("left", "right") for key in ("shift", "ctrl", "alt")]
_OTHER_NAMES = {"enter": "return", "esc": "escape", "noop": _NO_KEY}
_OTHER_NAMES |= {key: f"left {key}" for key in ("shift", "ctrl", "alt")}


class Binding(NamedTuple):
    keys: frozenset[str]
    """Empty for the action that is played while no key is down."""
    action: np.ndarray
    typed: tuple[str, str]


def read_keys(words: Sequence[str], spec: GameSpec) -> list[Binding]:
    bindings: list[Binding] = []
    for entry in (x for word in words for x in re.split(r",\s*(?=[^,=\]]+=)", word)):
        keys, equals, action = (part.strip() for part in entry.partition("="))
        if not equals:
            raise BadInputError(f"--keys takes KEY=ACTION, as in left=0 right=1, not '{entry}'.")
        held = frozenset(map(_key, keys.split("+"))) - {_NO_KEY}
        if any(binding.keys == held for binding in bindings):
            raise BadInputError(f"--keys has {keys} twice. Give each key one action.")
        bindings.append(Binding(held, _action(action, spec), (keys, action)))
    return bindings


def _key(typed: str) -> str:
    key = _OTHER_NAMES.get(typed.strip().lower(), typed.strip().lower().replace("_", " "))
    if key in _TAKEN:
        raise BadInputError(f"--keys cannot use {typed}, which {_TAKEN[key]}. Choose another key.")
    if not (re.fullmatch(r"\w", key) or key in (*_NAMED, *_SIDED, _NO_KEY)):
        raise BadInputError(
            f"--keys has no key '{typed}'. It takes letters, digits, {', '.join(_NAMED)}, shift, "
            f"ctrl and alt, or {_NO_KEY} for no key."
        )
    return key


def _action(typed: str, spec: GameSpec) -> np.ndarray:
    """As the game's own code has it, or by its name."""
    if typed.upper() in spec.action_names:
        return np.array([spec.action_names.index(typed.upper())])
    if spec.buttons and (held := set(typed.upper().split("+"))) <= {*spec.buttons, "NOOP"}:
        return np.array([button in held for button in spec.buttons], int)
    layout = spec.actions
    with suppress(ValueError, SyntaxError):
        row = layout.try_encode(value := ast.literal_eval(typed))
        if (
            row is not None
            and np.size(value) == layout.width
            and (row + layout.origin == np.ravel(value)).all()
        ):
            values = row[len(layout.sizes) :]
            if ((layout.low <= values) & (values <= layout.high)).all():
                return row
    raise BadInputError(
        f"--keys cannot give '{typed}', as {spec.name} has the actions "
        f"{', '.join(spec.action_names or spec.buttons) or spec.action_space}."
    )
