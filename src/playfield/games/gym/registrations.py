"""The Gymnasium ids that the user's program has registered, for workers, which never run it."""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium

from playfield.games.pool.pickling import dumps

_IN_MAIN = "__main__:"


class Registrations:
    """Empty in the program itself. Pickling it is what collects them."""

    def __init__(self, pickled: dict[str, bytes] | None = None) -> None:
        self._pickled = pickled or {}

    def __reduce__(self) -> tuple[Any, ...]:
        pickled = dict(self._pickled)
        for name, spec in list(gymnasium.registry.items()):
            if not str(spec.entry_point).startswith("gymnasium."):
                with suppress(Exception):  # the game may not need that one
                    pickled.setdefault(name, dumps((spec, _MainMembers(spec))))
        return Registrations, (pickled,)

    def making(self, make: Callable[[], Any]) -> Any:
        """Only a game that misses them gets them, as they import what others have no use for."""
        try:
            return make()
        except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv):
            if not (missing := self._pickled.keys() - gymnasium.registry.keys()):
                raise
        for name in missing:
            with suppress(Exception):
                gymnasium.registry[name] = pickle.loads(self._pickled[name])[0]  # noqa: S301
        return make()


def registered_factory(spec: Any) -> Callable[..., Any]:
    """`gymnasium.make` for one id, wherever its entry point was defined."""
    return partial(_make, spec, _MainMembers(spec))


def _make(spec: Any, _: object, render_mode: str | None = None, **arguments: Any) -> Any:
    # Gymnasium's checker would complain of a reward with several objectives.
    spec = replace(spec, order_enforce=False)
    make = partial(gymnasium.make, spec, disable_env_checker=True, **arguments)
    try:
        return make() if render_mode is None else make(render_mode=render_mode)
    except TypeError as error:
        if "keyword argument 'render_mode'" not in str(error):
            raise
    return make()  # it cannot draw, but its observation may be a picture


class _MainMembers:
    """Unpickling it gives a worker's `__main__` what the spec names in the script's."""

    def __init__(self, spec: Any) -> None:
        self._spec = spec

    def __reduce__(self) -> tuple[Any, ...]:
        entries = [self._spec.entry_point, self._spec.vector_entry_point]
        entries += [wrapper.entry_point for wrapper in self._spec.additional_wrappers]
        names = [x.removeprefix(_IN_MAIN) for x in entries if str(x).startswith(_IN_MAIN)]
        main = vars(sys.modules["__main__"])
        return _add_to_main, (self._spec, {name: main[name] for name in names if name in main})


def _add_to_main(spec: Any, members: dict[str, Any]) -> _MainMembers:
    vars(sys.modules["__main__"]).update(members)
    return _MainMembers(spec)
