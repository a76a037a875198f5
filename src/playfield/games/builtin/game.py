"""The source that runs any built-in game's kernel."""

import importlib
from typing import Any

import numpy as np
from gymnasium import spaces

from playfield.core.errors import BadInputError
from playfield.core.game import GameSpec, Step
from playfield.core.seeding import branch
from playfield.core.settings import as_values, parse
from playfield.core.spaces import ROOT
from playfield.core.state import Tree, fill, snapshot
from playfield.games.builtin.kernel import Kernel, Observation
from playfield.games.builtin.registry import BUILT_IN
from playfield.games.recipe import Order, Probe, Recipe
from playfield.games.source import Marker, Source


def _kernel(recipe: Recipe) -> tuple[Kernel, Observation]:
    kernel: Kernel = importlib.import_module(BUILT_IN[recipe.game.name]).KERNEL
    return kernel, kernel.observations[recipe.observation(*kernel.observations)]


def _options(kernel: Kernel, recipe: Recipe) -> dict[str, Any]:
    known = kernel.options.__dataclass_fields__
    for key in recipe.rules.arg:
        if key not in known:
            cure = f"It takes {', '.join(known)}." if known else "Leave out --game.arg."
            raise BadInputError(f"{recipe.game.name} has no argument '{key}'. {cure}")
    return as_values(parse(kernel.options, recipe.rules.arg, "game.arg "))


def describe(recipe: Recipe) -> Probe:
    kernel, observation = _kernel(recipe)
    _options(kernel, recipe)
    spec = GameSpec(
        name=recipe.game.name,
        observation_space=observation.space,
        action_space=spaces.Discrete(kernel.actions),
        objectives=kernel.objectives,
        extras=dict.fromkeys(kernel.metrics, np.float64),
        metrics=kernel.metrics,
        max_steps=kernel.max_steps,
        steps_per_second=kernel.steps_per_second,
    )
    return Probe(spec=spec)


def _squeeze(array: np.ndarray) -> np.ndarray:
    """A kernel sees no axis for a single seat or a single objective."""
    return array.reshape(len(array), *(side for side in array.shape[1:] if side > 1))


class BuiltIn(Source):
    def __init__(self, order: Order, marker: Marker) -> None:
        super().__init__(order, marker)
        self._kernel, self._observation = _kernel(order.recipe)
        self._state = self._kernel.allocate(
            self.spec.copies, **_options(self._kernel, order.recipe)
        )

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        self.begin_reset(which)
        self._state.rng[which] = branch(seeds[which], "kernel")
        self._kernel.reset(self._state, which)
        return self._observe(which)

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        now = self.begin_step(active)
        self._kernel.step(
            self._state, _squeeze(actions), active, _squeeze(now.reward), _squeeze(now.terminated)
        )
        return self._observe(active)

    def _observe(self, which: np.ndarray) -> Step:
        self.marker.mark(0)
        self._observation.fill(self._state, which, self.now.obs[ROOT][:, 0])
        for name, values in self.now.extras.items():
            values[:] = getattr(self._state, name)
        return self.now.copy()

    def render(self, copy: int) -> np.ndarray:
        return self._kernel.draw(self._state, copy)

    def state(self) -> Tree:
        return snapshot(self._state._asdict())

    def restore(self, state: Tree) -> None:
        fill(self._state._asdict(), state)
        self._observe(np.ones(self.spec.copies, bool))


make = BuiltIn
