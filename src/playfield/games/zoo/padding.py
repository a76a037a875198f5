"""One space for seats whose own spaces differ.

It is a Dict with an entry for each different space, whose key lists the seats that have it, as in
`seats_0-2_5`. A seat fills only its own entry. The keys are all that it takes to undo this, so an
agent file needs nothing more.
"""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from playfield.core.actions import ActionLayout
from playfield.core.spaces import filler

_SEAT = "seat"
_KEY = re.compile(r"seats((?:_\d{1,6}(?:-\d{1,6})?)+)")


def common_spaces(
    observations: Sequence[Space[Any]], actions: Sequence[Space[Any]]
) -> tuple[Space[Any], Space[Any]]:
    """From each seat's own. If any differ, the observation also says which seat it is of."""
    seen, chosen = _entries(observations), _entries(actions)
    if len(seen) == len(chosen) == 1:
        return observations[0], actions[0]
    return (
        spaces.Dict([(_SEAT, spaces.MultiBinary(len(observations))), *seen]),
        actions[0] if len(chosen) == 1 else spaces.Dict(chosen),
    )


def _entries(own: Sequence[Space[Any]]) -> list[tuple[str, Space[Any]]]:
    firsts = [own.index(space) for space in own]
    keys = dict.fromkeys(firsts, "seats")
    for first, run in itertools.groupby(range(len(own)), firsts.__getitem__):
        start, *rest = run
        keys[first] += f"_{start}-{rest[-1]}" if rest else f"_{start}"
    return [(key, own[first]) for first, key in keys.items()]


def _key_of(seat: int, space: Space[Any]) -> str | None:
    for key in space.spaces if isinstance(space, spaces.Dict) else ():
        runs = found[1].split("_")[1:] if (found := _KEY.fullmatch(str(key))) else []
        if any(int(run.split("-")[0]) <= seat <= int(run.split("-")[-1]) for run in runs):
            return key
    return None


def is_padded(observations: Space[Any]) -> bool:
    return _key_of(0, observations) is not None and _SEAT in observations.spaces  # type: ignore[attr-defined]


class SeatPadding:
    """Between one seat's own observations, masks and actions, and the common ones."""

    def __init__(self, seat: int, observations: Any, actions: ActionLayout) -> None:
        self.blank = filler(observations)
        """What the seat shows before it has seen anything."""
        self.blank[_SEAT][seat] = 1
        self._seen, self._chosen = _key_of(seat, observations), _key_of(seat, actions.space)
        self.actions, self._options = actions, slice(None)
        """The seat's own."""
        if self._chosen:
            place = list(actions.space).index(self._chosen)  # type: ignore[call-overload]
            self.actions, start = (
                actions.members[place],
                sum(x.choices for x in actions.members[:place]),
            )
            self._options = slice(start, start + self.actions.choices)
        # The choices of other seats have one legal option, so a learner has nothing to try there.
        self._legal = np.zeros(actions.choices, bool)
        self._legal[actions.offsets] = True

    def observation(self, own: Any) -> dict[str, Any]:
        return {**self.blank, self._seen: own}

    def mask(self, own: np.ndarray | None) -> np.ndarray:
        legal = self._legal.copy()
        legal[self._options] = True if own is None else own
        return legal

    def own_action(self, action: Any) -> Any:
        return action[self._chosen] if self._chosen else action
