"""Making a game follow its seed, whichever random number generators it draws from.

Many games ignore the seed that `reset` is given: they draw from `random` or `np.random`, or from a
generator that they made themselves. So we find every generator that a game can reach, and seed it
before each reset. One that the copies in a process share gets a state for each copy, which is
swapped in for that copy's step. A game's play then depends on its seed and actions alone.
"""

import ctypes
import random
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np

from playfield.games.gym.reachable import GLOBALS, find_generators
from playfield.games.source import Heartbeat

T = TypeVar("T")

_TWISTER = struct.Struct("i624I")


class _Handle:
    """One copy's hold on a generator. This one is for NumPy's bit generators."""

    def __init__(self, generator: Any) -> None:
        self.generator = generator
        self.state: Any = None

    def seed(self, seed: int) -> None:
        self.put(type(self.generator)(seed).state)

    def get(self) -> Any:
        return self.generator.state

    def put(self, state: Any) -> None:
        self.generator.state = state

    def keep(self) -> None:
        self.state = self.get()


class _Python(_Handle):
    def seed(self, seed: int) -> None:
        self.generator.seed(seed)

    def get(self) -> Any:
        return self.generator.getstate()

    def put(self, state: Any) -> None:
        self.generator.setstate(state)


class _Twister(_Python):
    """Copies the state as it lies in memory, a hundred times quicker than as a tuple of words."""

    def __init__(self, generator: Any) -> None:
        super().__init__(generator)
        self._memory = _memory_of(generator)

    def get(self) -> Any:
        return self._memory.tobytes(), self.generator.gauss_next

    def put(self, state: Any) -> None:
        self._memory[:], self.generator.gauss_next = state


def _memory_of(generator: random.Random) -> memoryview:
    """Where CPython keeps the position of the next word, and the 624 words."""
    place = id(generator) + object.__basicsize__
    return memoryview((ctypes.c_char * _TWISTER.size).from_address(place)).cast("B")


@cache
def _twister_is_in_place() -> bool:
    generator, end = random.Random(0), object.__basicsize__ + _TWISTER.size  # noqa: S311
    *words, position = generator.getstate()[1]
    readable = sys.implementation.name == "cpython" and random.Random.__basicsize__ >= end
    return readable and _memory_of(generator) == _TWISTER.pack(position, *words)


class _RandomState(_Handle):
    """Its state takes a hundred times longer to copy than its bit generator to replace."""

    _own: Any = None

    def seed(self, seed: int) -> None:
        self._own = self._own or np.random.MT19937(0)
        self.put(self._own)
        self.generator.seed(seed)

    def get(self) -> Any:
        return self.generator._bit_generator

    def put(self, state: Any) -> None:
        np.random.RandomState.__init__(self.generator, state)


class _Space(_Handle):
    def seed(self, seed: int) -> None:
        self.generator.seed(seed)

    def get(self) -> Any:
        return self.generator._np_random

    def put(self, state: Any) -> None:
        self.generator._np_random = state


class _Torch(_Handle):
    def seed(self, seed: int) -> None:
        self.generator.manual_seed(seed)

    def get(self) -> Any:
        return self.generator.get_state()

    def put(self, state: Any) -> None:
        self.generator.set_state(state)


def _handle(generator: Any) -> _Handle:
    if type(generator) is random.Random and _twister_is_in_place():
        return _Twister(generator)
    kinds = {
        np.random.BitGenerator: _Handle,
        random.Random: _Python,
        np.random.RandomState: _RandomState,
        getattr(sys.modules.get("torch"), "Generator", ()): _Torch,
    }
    return next((kinds[kind] for kind in kinds if isinstance(generator, kind)), _Space)(generator)


def _seed_for(seed: int, number: int) -> int:
    """Unlike `seed` itself and each other, so that no two generators give the same numbers."""
    return ((seed + 1) * 0x9E3779B97F4A7C15 + (number + 1) * 0xBF58476D1CE4E5B9 >> 32) % 2**32


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """For importing and building a game, where it may draw its map or a seed of its own."""
    handles = list(map(_handle, GLOBALS))
    before = [handle.get() for handle in handles]
    try:
        for number, handle in enumerate(handles):
            handle.seed(_seed_for(seed, -2 - number))
        yield
    finally:
        for handle, state in zip(handles, before, strict=True):
            handle.put(state)


class Generators:
    """Of one copy of a game."""

    def __init__(self, layers: Sequence[Any], factory: Any = None) -> None:
        self._layers, self._factory = layers, factory
        self._handles: dict[int, _Handle] = dict(enumerate(map(_handle, GLOBALS)))
        """By a number that is the same in every copy. Libraries draw from the global ones unseen,
        so those are always seeded."""
        self._numbers = len(self._handles)
        self._borrowed = list(self._handles.values())
        self.shared: list[_Handle] = []
        """Those that the game's code names, and that other copies draw from too."""
        self._searched = False
        # The user's own program must find its generators as it left them.
        self._gives_back = Heartbeat.watched is None

    def reset(self, seed: int, reset: Callable[[], T]) -> T:
        if not self._searched:
            self._searched = True
            self._search(seed)
            result = self._seeded(seed, reset)
            if not self._search(seed):
                return result
            # The reset made generators, and may make them only once, so they were not seeded.
            result = self._seeded(seed, reset)
            self._search(seed, add=False)
            return result
        return self._seeded(seed, reset)

    def step(self, step: Callable[..., T], *arguments: Any) -> T:
        before = [(handle, handle.get()) for handle in self.shared] if self._gives_back else ()
        for handle in self.shared:
            handle.put(handle.state)
        try:
            return step(*arguments)
        finally:
            for handle in self.shared:
                handle.keep()
            for handle, state in before:
                handle.put(state)

    def _seeded(self, seed: int, reset: Callable[[], T]) -> T:
        before = [(handle, handle.get()) for handle in self._borrowed] if self._gives_back else ()
        try:
            for number, handle in self._handles.items():
                handle.seed(_seed_for(seed, number))
            return reset()
        finally:
            for handle in self.shared:
                handle.keep()
            for handle, state in before:
                handle.put(state)

    def _search(self, seed: int, add: bool = True) -> bool:
        """Forget the generators that the game has dropped, and say whether it has new ones."""
        shared, own = find_generators(self._layers, self._factory, seed)
        present = {id(generator): generator for generator in (*GLOBALS, *shared, *own)}
        self._handles = {n: h for n, h in self._handles.items() if id(h.generator) in present}
        known = {id(handle.generator) for handle in self._handles.values()}
        new = [generator for key, generator in present.items() if key not in known and add]
        self._handles |= dict(enumerate(map(_handle, new), self._numbers))
        self._numbers += len(new)
        before, named = self.shared, {id(generator) for generator in shared}
        handles = self._handles.values()
        self.shared = [h for h in handles if id(h.generator) in named and (add or h in before)]
        self._borrowed = list(dict.fromkeys([*list(handles)[: len(GLOBALS)], *self.shared]))
        return bool(new or set(self.shared) - set(before))
