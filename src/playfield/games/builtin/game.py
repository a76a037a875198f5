"""The source that runs any built-in game's kernel."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from playfield.core.errors import BadInputError, CannotRestoreError
from playfield.core.game import Arrays, GameSpec, Step
from playfield.core.seeding import branch
from playfield.core.settings import as_values, parse
from playfield.core.state import Tree, fill, snapshot
from playfield.games.builtin.kernel import Kernel, Observation
from playfield.games.builtin.registry import kernel_of
from playfield.games.config import BuildArgs, GameConfig, GameInfo
from playfield.games.source import Heartbeat, Source


def _kernel(game_config: GameConfig) -> tuple[Kernel, Observation]:
    kernel = kernel_of(game_config.game.name)
    return kernel, kernel.observations[game_config.observation(*kernel.observations)]


def _options(kernel: Kernel, game_config: GameConfig) -> dict[str, Any]:
    known = kernel.options.__dataclass_fields__
    for key in game_config.rules.arg:
        if key not in known:
            cure = f"It takes {', '.join(known)}." if known else "Leave out --game.arg."
            raise BadInputError(f"{game_config.game.name} has no argument '{key}'. {cure}")
    return as_values(parse(kernel.options, game_config.rules.arg, "game.arg "))


def describe(game_config: GameConfig) -> GameInfo:
    kernel, observation = _kernel(game_config)
    sample = kernel.allocate(1, **_options(kernel, game_config))
    ranking = ("standing",) if hasattr(sample, "standing") else ()
    pad, options = ((), kernel.actions) if isinstance(kernel.actions, int) else (kernel.actions, 0)
    spec = GameSpec(
        name=game_config.game.name,
        observation_space=observation.space,
        action_space=spaces.MultiBinary(len(pad)) if pad else spaces.Discrete(options),
        buttons=pad,
        action_names=tuple(kernel.action_names.split()),
        board=kernel.board,
        seats=kernel.seats,
        turn_based=kernel.turn_based,
        perfect_information=kernel.position_of is not None,
        masked=kernel.masked,
        objectives=kernel.objectives,
        extras=dict.fromkeys(kernel.metrics + ranking, np.float64),
        metrics=kernel.metrics,
        levels=game_config.levels,
        max_steps=kernel.max_steps,
        steps_per_second=kernel.steps_per_second,
    )
    return GameInfo(spec=spec, copy_bytes=sum(array.nbytes for array in sample))


def _squeeze(array: np.ndarray) -> np.ndarray:
    """A kernel sees no axis for a single seat or a single objective."""
    return array.reshape(len(array), *(side for side in array.shape[1:] if side > 1))


class BuiltIn(Source):
    def __init__(self, order: BuildArgs, heartbeat: Heartbeat) -> None:
        super().__init__(order, heartbeat)
        kernel, self._observation = _kernel(order.game_config)
        self._kernel = kernel
        self._state = kernel.allocate(self.spec.copies, **_options(kernel, order.game_config))
        self._shown = [part if kernel.seats > 1 else part[:, 0] for part in self.now.obs.values()]
        self._outcomes = _squeeze(self.now.reward), _squeeze(self.now.terminated)
        self._stale = np.zeros(self.spec.copies, bool)
        self.levels: Sequence[Any] = ()
        """As the kernel loads them. A generator of levels puts its own here."""
        if kernel.levels:
            names = self.spec.levels or (kernel.levels.default,)
            self.levels = [kernel.levels.load(name)[1] for name in names]

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        self.begin_reset(which)
        rows = which.nonzero()[0]
        self._state.rng[rows] = branch(seeds[rows], "kernel")
        if self._kernel.levels:
            for i in rows.tolist():
                self._kernel.levels.lay_out(self._state, i, self.levels[levels[i]])
        self._kernel.reset(self._state, which)
        return self._observe(which)

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        if self.now.legal is not None:
            self._refuse_illegal(actions[..., 0], active, self.now.legal)
        self.begin_step(active)
        self._kernel.step(self._state, _squeeze(actions), active, *self._outcomes)
        return self._observe(active)

    def _refuse_illegal(self, actions: np.ndarray, active: np.ndarray, legal: np.ndarray) -> None:
        copies, seats = np.nonzero(self.now.to_act & active[:, None])
        chosen = actions[copies, seats]
        if not (allowed := legal[copies, seats, chosen]).all():
            raise BadInputError(
                f"{chosen[~allowed][0]} is not a legal action now. Choose one that the mask allows."
            )

    def _observe(self, which: np.ndarray) -> Step:
        self.heartbeat.mark(0)
        now, state = self.now, self._state
        self._stale |= which
        if not self.skip_obs:
            self._observation.fill(state, self._stale, *self._shown)
            self._stale[:] = False
        if self.spec.seats > 1:
            now.to_act[:] = state.to_act
        if now.legal is not None:
            now.legal[:] = state.legal
        for name, values in now.extras.items():
            values[:] = getattr(state, name)
        return replace(now, obs={}).copy() if self.skip_obs else self.result()

    def save(self, copies: np.ndarray) -> Arrays:
        return {name: x.take(copies, axis=0) for name, x in self._state._asdict().items()}

    def load(self, copies: np.ndarray, snapshots: Arrays) -> Step:
        for name, array in self._state._asdict().items():
            array[copies] = snapshots[name]
        self._clear()
        self._stale[copies] = True
        return self._observe(self._stale)

    def text(self, copy: int) -> str | None:
        return self._kernel.write(self._state, copy) if self._kernel.write else None

    def render(self, copy: int) -> np.ndarray:
        return self._kernel.draw(self._state, copy)

    def state(self) -> Tree:
        return snapshot(self._state._asdict())

    def restore(self, state: Tree) -> None:
        try:
            fill(self._state._asdict(), state)
        except (KeyError, ValueError):
            raise CannotRestoreError(
                f"this version of {self.spec.name} has another state"
            ) from None
        self._observe(np.ones(self.spec.copies, bool))


make = BuiltIn
