"""State that is declared once, where it is made, so that a checkpoint cannot miss a part."""

from typing import Any, Protocol, TypeVar

import numpy as np

from playfield.core.state import Tree, fill


class Stateful(Protocol):
    def state(self) -> Any: ...

    def restore(self, state: Any) -> str | None:
        """If that cannot be exact, it says why."""


Part = TypeVar("Part", bound=Stateful | np.ndarray | np.random.Generator)


class Checkpointed:
    """Gives `state` and `restore` for whatever has been passed to `remember`."""

    def __init__(self) -> None:
        self._parts: dict[str, Stateful | np.ndarray | np.random.Generator] = {}
        self._numbers: list[str] = []

    def remember(self, name: str, part: Part) -> Part:
        """An array must only ever be changed in place."""
        self._parts[name] = part
        return part

    def remember_numbers(self, *attributes: str) -> None:
        self._numbers += attributes

    def state(self) -> Tree:
        state = {name: getattr(self, name) for name in self._numbers}
        for name, part in self._parts.items():
            if isinstance(part, np.random.Generator):
                state[name] = dict(part.bit_generator.state)
            else:
                state[name] = part.copy() if isinstance(part, np.ndarray) else part.state()
        return state

    def restore(self, state: Tree) -> str | None:
        reasons = []
        for name in self._numbers:
            setattr(self, name, type(getattr(self, name))(state[name]))
        for name, part in self._parts.items():
            if isinstance(part, np.random.Generator):
                part.bit_generator.state = state[name]
            elif isinstance(part, np.ndarray):
                fill({name: part}, state)
            else:
                reasons.append(part.restore(state[name]))
        return "; ".join(filter(None, reasons)) or None
