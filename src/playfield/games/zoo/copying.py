"""`copy.deepcopy`, four times as quick on lists, dicts and plain objects. Search copies a game at
every simulation, and that took longer than the move."""

import copy
import functools
from collections.abc import Hashable
from typing import Any, cast

_ATOMS = frozenset({int, float, bool, str, bytes, type(None)})
_USUAL = ("__new__", "__reduce__", "__reduce_ex__", "__getstate__")


@functools.cache
def _is_plain(kind: type) -> bool:
    """Whether its `__dict__` is all that there is to it."""
    customised = any(hasattr(kind, name) for name in ("__deepcopy__", "__setstate__"))
    has_slots = any(vars(base).get("__slots__") for base in kind.__mro__)
    usual = all(getattr(kind, name) is getattr(object, name) for name in _USUAL)
    return usual and bool(kind.__dictoffset__) and not (customised or has_slots)


def deep_copy(thing: Any, memo: dict[int, Any]) -> Any:
    if id(thing) in memo:
        return memo[id(thing)]
    twin: Any
    if (kind := type(thing)) is list:
        twin = memo[id(thing)] = []
        twin += [x if type(x) in _ATOMS else deep_copy(x, memo) for x in thing]
    elif kind is dict and _ATOMS.issuperset(map(type, thing)):
        twin = memo[id(thing)] = thing.copy()
        if not _ATOMS.issuperset(map(type, thing.values())):
            twin |= {k: deep_copy(x, memo) for k, x in thing.items() if type(x) not in _ATOMS}
    elif _is_plain(cast(Hashable, kind)):
        twin = memo[id(thing)] = object.__new__(kind)
        object.__setattr__(twin, "__dict__", deep_copy(vars(thing), memo))
    else:
        twin = copy.deepcopy(thing, memo)
    return twin
