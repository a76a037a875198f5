"""Finding the random number generators that a game's code and attributes can reach."""

import dis
import functools
import gc
import logging
import random
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import gymnasium
import numpy as np

GLOBALS = (random.random.__self__, np.random.mtrand._rand)  # type: ignore[attr-defined]
"""Behind the functions of `random` and `np.random`."""

_MOST_OBJECTS = 20_000
_LONGEST_COLLECTION = 1000
_DEAD_ENDS = (str, bytes, int, float, set, frozenset, np.ndarray, np.generic, logging.Logger)
_FRAMEWORKS = {"gymnasium", "gym", "pettingzoo", "playfield"}
_TORCH_DRAWS = {"rand", "randn", "randint", "randperm", "rand_like", "randn_like", "normal"}
_TORCH_DRAWS |= {"multinomial", "bernoulli", "sample", "uniform_", "normal_"}


def find_generators(layers: Sequence[Any], factory: Any, seed: int) -> tuple[list[Any], list[Any]]:
    """Those that all copies of the game share, and those of this copy alone, in a fixed order.

    A space counts as one if the code calls `sample`. An environment's `np_random` does not, if it
    has just been seeded with `seed`.
    """
    search = _Search(layers, factory, seed)
    for _ in range(_MOST_OBJECTS):
        # Code first: whatever it leads to is shared, even if an attribute leads there too.
        queue = search.shared or search.own
        if not queue:
            break
        search.visit(queue.popleft(), queue)
    found = [x for x in search.found if "sample" in search.names or not _is_space(x[0])]
    return [x for x, shared in found if shared], [x for x, shared in found if not shared]


def _is_space(value: Any) -> bool:
    return any(kind.__name__ == "Space" and hasattr(kind, "seed") for kind in type(value).__mro__)


def _package(value: Any) -> str:
    return str(getattr(value, "__module__", None) or "").partition(".")[0]


class _Search:
    def __init__(self, layers: Sequence[Any], factory: Any, seed: int) -> None:
        self.shared, self.own = deque([*map(type, layers), factory]), deque(layers)
        self.found: list[tuple[Any, bool]] = []
        self.names: set[str] = set()
        self._layers, self._seed = layers, seed
        self._packages = {_package(type(layer)) for layer in layers} - _FRAMEWORKS
        self._seen: dict[int, Any] = {}
        self._torch = sys.modules.get("torch")
        self._kinds: tuple[type, ...] = (np.random.BitGenerator, np.random.RandomState)
        self._kinds += (random.Random, getattr(self._torch, "Generator", random.Random))

    def _is_the_games(self, package: str) -> bool:
        """Whether code is part of the game, and not of a library that it uses."""
        if package in self._packages or package == "__main__":
            return True
        file = str(getattr(sys.modules.get(package), "__file__", ""))
        installed = "site-packages" in file or "dist-packages" in file
        return not (installed or package in sys.stdlib_module_names or package in _FRAMEWORKS)

    def visit(self, value: Any, queue: deque[Any]) -> None:
        kind, shared = type(value), queue is self.shared
        # A list of all games, say, must not pass their own generators off as shared.
        if id(value) in self._seen or (shared and kind in map(type, self._layers)):
            return
        self._seen[id(value)] = value
        if issubclass(kind, self._kinds):
            if kind is not random.SystemRandom:
                self.found.append((value, shared or any(value is g for g in GLOBALS)))
        elif issubclass(kind, type):
            if self._is_the_games(_package(value)):
                self.shared += [*value.__bases__, *_worth_a_visit(vars(value).values())]
        elif kind is FunctionType:
            if self._is_the_games(_package(value)):
                self.shared += _worth_a_visit(self._named_by(value))
            queue += _worth_a_visit([*(value.__closure__ or ()), value.__defaults__])
        elif _is_space(value) and not hasattr(value, "spaces"):
            self.found.append((value, shared))
        elif not issubclass(kind, ModuleType) and _package(kind) != "playfield":
            if issubclass(kind, gymnasium.Env) and not issubclass(kind, gymnasium.Wrapper):
                generator = value.np_random  # which is made when it is first asked for
                if getattr(value, "_np_random_seed", None) == self._seed:
                    self._seen[id(generator)] = generator
            self.shared += [kind] * (id(kind) not in self._seen)
            queue += _worth_a_visit(_held_by(value))

    def _named_by(self, function: FunctionType) -> Iterator[Any]:
        """The globals that a function uses, and what it takes from the modules among them."""
        names, local = _names(function.__code__)
        self.names |= set(names)
        values = [function.__globals__.get(name) for name in names]
        if any(x is random for x in values) and not _loads_global(function.__code__, "random"):
            # As in np.random. A false alarm for this one would cost microseconds at every step.
            values = [x for name, x in zip(names, values, strict=True) if name != "random"]
        values += [sys.modules.get(name) for name in names if name in local or name == "numpy"]
        modules = set()
        for value in values:  # which grows
            if type(value) is not ModuleType:
                yield value
            elif value is self._torch:
                if _TORCH_DRAWS.intersection(names):
                    yield value.default_generator
            elif value not in modules:
                modules.add(value)
                if value in (random, np, np.random) or self._is_the_games(_top(value)):
                    values += [vars(value).get(name) for name in names]


def _top(module: ModuleType) -> str:
    return module.__name__.partition(".")[0]


@functools.lru_cache(maxsize=10_000)
def _names(code: CodeType) -> tuple[tuple[str, ...], frozenset[str]]:
    """Its global and attribute names, and its local ones, which a local import is both of."""
    names, local = list(code.co_names), {*code.co_varnames, *code.co_cellvars}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            names += _names(inner)[0]
            local |= _names(inner)[1]
    return tuple(dict.fromkeys(names)), frozenset(local)


@functools.lru_cache(maxsize=10_000)
def _loads_global(code: CodeType, name: str) -> bool:
    loads = (x for x in dis.get_instructions(code) if x.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    inner = (x for x in code.co_consts if isinstance(x, CodeType))
    return any(x.argval == name for x in loads) or any(_loads_global(x, name) for x in inner)


def _held_by(value: Any) -> Sequence[Any]:
    kind = type(value)
    if issubclass(kind, dict | list | tuple | deque):
        if len(value) > _LONGEST_COLLECTION:
            return ()
        return list(value.values() if issubclass(kind, dict) else value)
    if kind in (MethodType, BuiltinMethodType):
        return value.__self__, getattr(value, "__func__", None)
    if issubclass(kind, np.random.Generator):
        return (value.bit_generator,)
    if kind.__dictoffset__ and not issubclass(kind, functools.partial | staticmethod | classmethod):
        return list(getattr(value, "__dict__", {}).values())
    return gc.get_referents(value)


def _worth_a_visit(values: Any) -> list[Any]:
    return [x for x in values if x is not None and not issubclass(type(x), _DEAD_ENDS)]
