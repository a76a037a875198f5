"""Showing a game at its real speed, with what the agent is thinking."""

import time
from collections.abc import Sequence

import numpy as np

from playfield.core.game import Arrays, GameSpec
from playfield.ui.window import Bars, Panel, Window

_POLL_SECONDS = 0.005
_KEYS = {"P": "pause", "N": "one step", "+  -": "faster, slower", "Esc": "quit"}
_SPEEDS = {"=": 2, "+": 2, "[+]": 2, "-": 0.5, "[-]": 0.5}


def action_name(spec: GameSpec, action: np.ndarray, typed: bool = False) -> str:
    """A person types moves from 1, and boards are numbered so too."""
    if spec.buttons:
        return "+".join(np.array(spec.buttons)[action > 0]).lower() or "none"
    if spec.action_names and spec.actions.width == 1:
        return spec.action_names[int(action[0])].lower()
    layout = spec.actions
    values = action + (1 if typed or spec.board else layout.origin)
    choices, rest = np.split(values, [len(layout.sizes)])
    return " ".join([*(f"{value:.0f}" for value in choices), *(f"{value:.3g}" for value in rest)])


def bars_for(policy_extras: Arrays, names: Sequence[str], objectives: Sequence[str]) -> list[Bars]:
    """`names` are those of the agent's actions or buttons, if known."""
    probs, found = policy_extras.get("probs"), []
    if (visits := policy_extras.get("visits")) is not None:
        found.append(("visits of the search", names, visits, False))
    elif probs is not None:  # with several choices, as on a pad, each one's last option
        found.append(
            (
                "action probabilities",
                names,
                probs[0] if len(probs) == 1 else probs[:, -1],
                True,
            )
        )
    elif (values := policy_extras.get("values")) is not None and values.ndim == 1:
        found.append(("action values", names, values, False))
    elif values is not None:  # a row for each objective
        votes = (values - values.min(axis=1, keepdims=True)).sum(axis=0)
        found.append(("action values, summed", names, votes, False))
    if "decision_values" in policy_extras:
        found.append(("decision values", objectives, policy_extras["decision_values"], True))
    return [
        Bars(title, labels if len(labels) == len(x) else list(map(str, range(len(x)))), x, shares)
        for title, labels, x, shares in found
    ]


class Viewer:
    def __init__(self, window: Window, steps_per_second: float, keys: dict[str, str]) -> None:
        self.window, self._seconds = window, 1 / steps_per_second
        self.panel = Panel(keys=keys | _KEYS)
        self._due, self._speed, self._paused = 0.0, 1.0, False
        self._image = np.zeros((1, 1, 3), np.uint8)

    def show(self, image: np.ndarray, facts: dict[str, str], bars: list[Bars]) -> None:
        """Returns when the next step is due."""
        self._image, self.panel.facts, self.panel.bars = image, facts, bars
        # A little lateness is made up, but a long wait does not bring a rush.
        self._due = max(self._due, time.monotonic() - 0.1) + self._seconds / self._speed
        self._draw()
        self._read_keys()
        while (left := self._due - time.monotonic()) > 0 or self._paused:
            if self._paused and self.window.take("n", "."):
                return
            self.idle() if self._paused else time.sleep(min(left, _POLL_SECONDS))
            self._read_keys()

    def idle(self) -> None:
        """Keep the window alive while waiting for a person."""
        time.sleep(0.03)
        self.window.poll()
        self._draw()

    def _read_keys(self) -> None:
        self.window.poll()
        self._paused ^= len(self.window.take("p", "pause")) % 2 == 1
        for key in self.window.take(*_SPEEDS):
            self._speed = min(max(self._speed * _SPEEDS[key], 1 / 16), 64)

    def _draw(self) -> None:
        self.panel.facts["speed"] = "paused" if self._paused else f"{self._speed:g}x"
        self.window.draw(self._image, self.panel)
