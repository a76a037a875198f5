"""A person at the window, as a Policy."""

import numpy as np
from gymnasium import spaces

from playfield.core.errors import BadInputError
from playfield.core.game import Arrays, GameSpec
from playfield.core.policy import Decision, Sight
from playfield.ui.viewer import Viewer

_ARROWS = {way: way.lower() for way in ("UP", "DOWN", "LEFT", "RIGHT")}
_KEYS = _ARROWS | {"FIRE": "space", "SLOW": "z", "STAY": "x", "START": "return", "SELECT": "tab"}
_KEYS |= {"B": "z", "A": "x", "C": "c", "X": "a", "Y": "s", "Z": "d", "L": "q", "R": "w"}
_DIGITS = "1234567890"
# A game this slow waits for each move.
_SLOW = 4


def key_guide(spec: GameSpec) -> dict[str, str]:
    if not (spec.buttons or isinstance(spec.action_space, spaces.Discrete)):
        raise BadInputError(
            f"{spec.name} has the actions {spec.action_space}, which no keyboard can give. "
            "A person can play a game with one choice a step, or with a pad."
        )
    if spec.board:
        return {f"click, or 1 to {spec.actions.choices}": "your move"}
    if not (
        words := {word for name in spec.buttons or spec.action_names for word in name.split("+")}
    ):
        count = spec.actions.choices
        return {f"1 to {count % 10}" if count <= len(_DIGITS) else f"1 to {count}, Enter": "action"}
    guide = {"arrows": "move"} if words & set(_ARROWS) else {}
    return guide | {
        key.title(): f"button {word}" if spec.buttons else word.lower()
        for word, key in _KEYS.items()
        if word in words - set(_ARROWS)
    }


class Keyboard:
    def __init__(self, viewer: Viewer, spec: GameSpec) -> None:
        self._viewer, self._window, self._spec = viewer, viewer.window, spec
        self._needs = [
            {_KEYS[w] for w in name.split("+") if w in _KEYS} for name in spec.action_names
        ]
        numbered = not self._needs and spec.actions.choices > len(_DIGITS)
        self._waits = spec.turn_based or numbered or spec.steps_per_second <= _SLOW
        self._typed, self._previous = "", 0

    def start(self, rows: int) -> Arrays:
        return {}

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        if self._spec.buttons:
            down = self._window.held | set(self._window.take())
            held = np.array([[_KEYS.get(button) in down for button in self._spec.buttons]], int)
            if sight.legal is not None:
                held = self._spec.actions.made_legal(sight.legal[:1], held)
            return Decision(held, memory)
        legal = np.ones(self._spec.actions.choices, bool) if sight.legal is None else sight.legal[0]
        while (choice := self._choice()) is None or not (
            0 <= choice < len(legal) and legal[choice]
        ):
            if not self._waits and legal[self._previous]:
                choice = self._previous
                break
            self._viewer.panel.facts["your move"] = self._typed or "?"
            self._viewer.idle()
        self._previous = choice
        return Decision(np.array([[choice]]), memory)

    def _choice(self) -> int | None:
        click, self._window.click, pressed = self._window.click, None, self._window.take()
        if click and self._spec.board:
            (x, y), (rows, columns) = click, self._spec.board
            return int(y * rows) * columns + int(x * columns)
        if self._needs:
            down = set(pressed) if self._waits else self._window.held | set(pressed)
            if not any(keys & {"up", "down"} for keys in self._needs):  # Pong's RIGHT is upwards
                down = {{"up": "right", "down": "left"}.get(key, key) for key in down}
            fitting = [
                i
                for i, keys in enumerate(self._needs)
                if keys <= down and (keys or pressed or not self._waits)
            ]
            return max(fitting, key=lambda i: len(self._needs[i]), default=None)
        for key in pressed:
            if key in _DIGITS and self._spec.actions.choices <= len(_DIGITS):
                return _DIGITS.index(key)
            if key == "return" and self._typed:
                typed, self._typed = self._typed, ""
                return int(typed) - 1
            self._typed = (self._typed + key)[-9:] if key in _DIGITS else ""
        return None
