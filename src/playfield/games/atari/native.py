"""Copies of Atari games on our own core. It gives what `game.py` gives on ale-py, byte for byte."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from playfield import atari2600
from playfield.core.errors import BadInputError, CannotRestoreError
from playfield.core.game import Arrays, Step
from playfield.core.spaces import ROOT
from playfield.core.state import Tree, fill, snapshot
from playfield.games.atari import roms
from playfield.games.atari.game import KINDS
from playfield.games.config import BuildArgs, GameConfig
from playfield.games.source import Heartbeat, Source
from playfield.games.transforms.frame_skip import StickyRng
from playfield.games.transforms.images import taps

_COPIES_A_THREAD = 16
"""Waking a thread costs about as much as a few copies' steps, so each is given many."""


def _variants(game_config: GameConfig) -> list[atari2600.Variant]:
    rules = game_config.rules
    return [
        atari2600.find(roms.path_of(game).read_bytes(), rules.mode, rules.difficulty)
        for game in game_config.levels or (game_config.game.name,)
    ]


def why_not_native(game_config: GameConfig) -> str:
    """Empty if the core can play the game here. `--game.emulator native` is refused otherwise."""
    try:
        _variants(game_config)
        atari2600.check_compiles()
    except atari2600.UnavailableError as reason:
        if game_config.settings.vector.emulator == "native":
            raise BadInputError(f"{reason} Use --game.emulator auto, which takes ale-py.") from None
        return str(reason)
    return ""


class NativeAtari(Source):
    """Each level has a batch, of which only the copies on that level are played."""

    def __init__(self, order: BuildArgs, heartbeat: Heartbeat, threads: Callable[[], int]) -> None:
        super().__init__(order, heartbeat)
        copies, rules = self.spec.copies, self.rules
        self._threads = lambda: min(threads(), max(2, copies // _COPIES_A_THREAD))
        kind: Any = order.game_config.observation(*KINDS)
        resizing = None
        if shrink := order.shrink:
            kind = "grey" if shrink.grey else "rgb"
            height, width = atari2600.SCREEN
            resizing = taps(height, shrink.height), taps(width, shrink.width)
        self._batches = [
            atari2600.Batch(
                variant,
                copies,
                kind,
                taps=resizing,
                frame_skip=rules.frame_skip,
                max_pool=rules.max_pool,
                cut_on_death=rules.cut_on_death,
                fire_reset=rules.fire_reset,
                full_actions=rules.full_actions,
            )
            for variant in _variants(order.game_config)
        ]
        self._level = np.zeros(copies, np.int64)
        self._sticky_rng = StickyRng(rules, copies)

    def _by_level(self, which: np.ndarray) -> Iterator[tuple[atari2600.Batch, np.ndarray]]:
        if len(self._batches) == 1:
            yield self._batches[0], which
            return
        for level in np.unique(self._level[which]).tolist():
            yield self._batches[level], which & (self._level == level)

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        self.begin_reset(which)
        noops = self._sticky_rng.restart(which, seeds)
        self._level[which] = levels[which]
        for batch, rows in self._by_level(which):
            batch.reset(rows, noops, self._threads())
            self._observe(batch, rows)
        return self.result()

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        now = self.begin_step(active)
        stuck = self._sticky_rng.stuck_frames(active)
        chosen = np.where(active, actions[:, 0, 0], 0)  # the others' may be anything
        for batch, rows in self._by_level(active):
            batch.step(chosen, stuck, rows, self._threads())
            self._observe(batch, rows)
            np.copyto(now.reward[:, 0, 0], batch.reward, where=rows)
            np.copyto(now.terminated[:, 0], batch.terminated, where=rows)
        return self.result()

    def _observe(self, batch: atari2600.Batch, rows: np.ndarray) -> None:
        now = self.now
        now.obs[ROOT][rows, 0] = batch.observations[rows]
        np.copyto(now.frames, batch.frames, where=rows)
        np.copyto(now.extras["lives"], batch.lives, where=rows)

    def render(self, copy: int) -> np.ndarray:
        return self._batches[int(self._level[copy])].render(copy)

    def ram(self, copy: int) -> np.ndarray:
        return np.array(self._batches[int(self._level[copy])].ram[copy])

    def _save(self, copies: np.ndarray) -> Arrays:
        consoles, levels = (
            np.empty((len(copies), atari2600.ROW_BYTES), np.uint8),
            self._level[copies],
        )
        for level in set(levels.tolist()):
            consoles[levels == level] = self._batches[level].save(copies[levels == level])
        return {"consoles": consoles, "level": levels, "chance": self._sticky_rng.counters[copies]}

    def _load(self, copies: np.ndarray, snapshots: Arrays) -> None:
        if "consoles" not in snapshots:
            raise CannotRestoreError("the Atari emulator has changed since the checkpoint")
        self._level[copies] = levels = snapshots["level"]
        self._sticky_rng.counters[copies] = snapshots["chance"]
        for level in set(levels.tolist()):
            self._batches[level].load(
                snapshots["consoles"][levels == level], copies[levels == level]
            )

    def state(self) -> Tree:
        return self._save(np.arange(self.spec.copies)) | snapshot(dict(self.now.arrays()))

    def restore(self, state: Tree) -> None:
        self._load(np.arange(self.spec.copies), state)
        fill(dict(self.now.arrays()), state)

    def close(self) -> None:
        for batch in self._batches:
            batch.close()
