"""Recorded games of one player, and a Game that shows them again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from playfield.core.game import Arrays, Game, GameSpec, Step
from playfield.core.state import Tree


@dataclass(frozen=True, kw_only=True)
class Demonstration:
    """T actions, and what the player was shown before each and after the last."""

    obs: Arrays  # [T + 1, ...] each
    legal: np.ndarray | None  # [T + 1, choices]
    extras: Arrays  # [T + 1] each
    actions: np.ndarray  # [T, width]
    reward: np.ndarray  # [T, K]
    terminated: bool
    snapshots: dict[int, Arrays] = field(default_factory=dict)
    """One row of `Game.save` before some of the actions, if games are to start from there."""


@dataclass(frozen=True)
class Demonstrations:
    spec: GameSpec
    """Of what they show, which is the small picture where the run's emulator resizes."""
    games: Sequence[Demonstration]

    @property
    def steps(self) -> int:
        return sum(len(game.actions) for game in self.games)


class Playback(Game):
    """Each copy shows one demonstration, whatever it is told to play, and then closes."""

    def __init__(self, demos: Demonstrations) -> None:
        self.spec, self._games = replace(demos.spec, copies=len(demos.games)), demos.games
        self._now, self._time = Step.blank(self.spec), 0

    @property
    def actions(self) -> np.ndarray:
        """Those that were played next, [N, width]."""
        return np.stack([g.actions[min(self._time, len(g.actions) - 1)] for g in self._games])

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        self._now.fresh[:] = True
        return self._show(np.flatnonzero(which))

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        now, self._time = self._now, self._time + 1
        now.moved[:] = now.frames[:] = ~now.closed
        now.fresh[:] = now.terminated[:] = now.truncated[:] = now.reward[:] = 0
        for copy in np.flatnonzero(now.moved).tolist():
            game = self._games[copy]
            now.reward[copy, 0] = game.reward[self._time - 1]
            if self._time == len(game.actions):
                (now.terminated if game.terminated else now.truncated)[copy] = True
                now.closed[copy] = True
        return self._show(np.flatnonzero(now.moved))

    def _show(self, copies: np.ndarray) -> Step:
        now = self._now
        for copy in copies:
            game = self._games[copy]
            for name, part in game.obs.items():
                now.obs[name][copy, 0] = part[self._time]
            for name in game.extras.keys() & now.extras.keys():
                now.extras[name][copy] = game.extras[name][self._time]
            if now.legal is not None and game.legal is not None:
                now.legal[copy, 0] = game.legal[self._time]
        return now.copy()

    def render(self, copy: int) -> np.ndarray:
        raise TypeError("A demonstration keeps no pictures to show.")

    def state(self) -> Tree:
        raise TypeError("A playback is never saved.")

    def restore(self, state: Tree) -> None:
        raise TypeError("A playback is never saved.")
