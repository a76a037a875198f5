"""Making a game follow its seed, whichever random number generators it draws from.

Many games ignore the seed that `reset` is given: they draw from `random` or `np.random`, or from a
generator that they made themselves. So we find every generator that a game can reach, and seed it
before each reset. One that the copies in a process share gets a state for each copy, which is
swapped in for that copy's step. A game's play then depends on its seed and actions alone.
"""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from playfield.games.gym.reachable import GLOBALS, find_generators
from playfield.games.source import Heartbeat

T = TypeVar("T")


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
    _next: tuple[int, Any] | None = None

    def seed(self, seed: int) -> None:
        self.generator.seed(seed)

    def get(self) -> Any:
        return self.generator.getstate()

    def put(self, state: Any) -> None:
        self.generator.setstate(state)

    def keep(self) -> None:
        """Copying the state is slow, and most steps draw nothing, which the next word shows."""
        if (upcoming := (self.generator.getrandbits(32), self.generator.gauss_next)) != self._next:
            version, words, gauss = self.get()
            # The last number is the position of the next word: hand back the one just drawn.
            self.state, self._next = (version, (*words[:-1], words[-1] - 1), gauss), upcoming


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
        before = [handle.get() for handle in self.shared] if self._gives_back else ()
        for handle in self.shared:
            handle.put(handle.state)
        try:
            return step(*arguments)
        finally:
            for handle in self.shared:
                handle.keep()
            for handle, state in zip(self.shared, before, strict=False):
                handle.put(state)

    def _seeded(self, seed: int, reset: Callable[[], T]) -> T:
        before = [handle.get() for handle in self._borrowed] if self._gives_back else ()
        try:
            for number, handle in self._handles.items():
                handle.seed(_seed_for(seed, number))
            return reset()
        finally:
            for handle in self.shared:
                handle.keep()
            for handle, state in zip(self._borrowed, before, strict=False):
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
