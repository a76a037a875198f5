"""A person at the window, as a Policy."""

import time
from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from playfield.core.errors import BadInputError
from playfield.core.game import Arrays, GameSpec
from playfield.core.policy import Decision, Sight
from playfield.ui.boards import Board
from playfield.ui.key_maps import Binding
from playfield.ui.viewer import Viewer

_ARROWS = {way: way.lower() for way in ("UP", "DOWN", "LEFT", "RIGHT")}
_KEYS = _ARROWS | {"FIRE": "space", "SLOW": "z", "STAY": "x", "START": "return", "SELECT": "tab"}
_KEYS |= {"B": "z", "A": "x", "C": "c", "X": "a", "Y": "s", "Z": "d", "L": "q", "R": "w"}
_DIGITS = "1234567890"
# A game this slow waits for each move.
_SLOW = 4
_TAPPED, _MOST_TAPS, _REPEAT_SECONDS = 12, 3, 0.25
_TOP_OF_A_COLUMN = 0.08


def key_guide(spec: GameSpec, board: Board | None, bindings: Sequence[Binding]) -> dict[str, str]:
    if bindings:
        return {keys: f"action {action}" for _, _, (keys, action) in bindings}
    if not (spec.buttons or isinstance(spec.action_space, spaces.Discrete)):
        raise BadInputError(
            f"{spec.name} has the actions {spec.action_space}, which no keyboard can give by "
            "itself. Say which key gives which, as in: --keys left=-1 right=1 none=0"
        )
    if board:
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
    def __init__(
        self, viewer: Viewer, spec: GameSpec, board: Board | None, bindings: Sequence[Binding]
    ) -> None:
        self._viewer, self._window, self._spec = viewer, viewer.window, spec
        self._board, self._bindings = board, bindings
        self._needs = [
            {_KEYS[w] for w in name.split("+") if w in _KEYS} for name in spec.action_names
        ]
        numbered = not (self._needs or bindings) and spec.actions.choices > len(_DIGITS)
        is_slow = spec.turn_based or spec.steps_per_second <= _SLOW
        self._waits = not (spec.buttons and not bindings) and bool(is_slow or numbered or board)
        self._typed, self._taps = "", list[str]()
        self._previous = np.zeros(spec.actions.width, spec.actions.dtype)
        self._previous[len(spec.actions.sizes) :] = np.clip(0, spec.actions.low, spec.actions.high)

    def start(self, rows: int) -> Arrays:
        return {}

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        layout, panel = self._spec.actions, self._viewer.panel
        legal = np.ones((1, layout.choices), bool) if sight.legal is None else sight.legal[:1]
        if sight.fresh[0] and not self._waits:
            self._wait_for_a_key()
        if self._spec.buttons and not self._bindings:
            down = self._window.held.keys() | self._window.take()
            held = np.array([[_KEYS.get(button) in down for button in self._spec.buttons]], int)
            return Decision(layout.made_legal(legal, held), memory)
        panel.marks = self._marks(legal[0])
        while (row := self._action()) is None or not layout.allows(legal, row[None])[0]:
            if not self._waits and layout.allows(legal, (row := self._previous)[None])[0]:
                break
            panel.facts["your move"] = self._typed or "?"
            if self._board and legal[0, self._board.size :].any():
                panel.facts["to pass"] = f"type {self._board.size + 1}, Enter"
            self._viewer.idle()
        assert row is not None
        self._previous, panel.marks = row, []
        return Decision(row[None], memory)

    def _wait_for_a_key(self) -> None:
        """It counts as the first move. One that is still down from the last game does not."""
        self._window.take()
        self._taps.clear()
        while not self._window.has_presses:
            self._viewer.panel.facts["to start"] = "press a key"
            self._viewer.idle()

    def _marks(self, legal: np.ndarray) -> list[tuple[float, float]]:
        if not (board := self._board):
            return []
        cells = map(board.cell_of, np.flatnonzero(legal[: board.size]).tolist())
        down = 0.5 if board.rows > 1 else _TOP_OF_A_COLUMN
        return [((x + 0.5) / board.columns, (y + down) / board.rows) for y, x in cells]

    def _action(self) -> np.ndarray | None:
        click, self._window.click = self._window.click, None
        if click and self._board:
            return np.array([self._board.action_at(*click)])
        if self._bindings:
            return self._bound_action()
        choice = self._choice(self._window.take())
        return np.array([choice]) if choice in range(self._spec.actions.choices) else None

    def _bound_action(self) -> np.ndarray | None:
        """In a slow game each tap is one step, as it would otherwise often last for two."""
        down, pressed = set(self._window.held), self._window.take()
        if self._waits or self._spec.steps_per_second <= _TAPPED:
            self._taps = [*self._taps, *pressed][-_MOST_TAPS:]
            now, pressed, self._taps = time.monotonic(), self._taps[:1], self._taps[1:]
            down = {key for key in down if now - self._window.held[key] > _REPEAT_SECONDS}
            if self._waits and not pressed:
                return None
        fitting = [each for each in self._bindings if each.keys <= down | set(pressed)]
        best = max(fitting, key=lambda x: (len(x.keys), bool(x.keys & set(pressed))), default=None)
        return None if best is None else best.action

    def _choice(self, pressed: list[str]) -> int | None:
        if self._needs:
            down = set(pressed) if self._waits else self._window.held.keys() | pressed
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
