"""Copies of one game, stepped together by one call."""

import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np

from playfield.atari2600 import libraries, observations, steps
from playfield.atari2600.games import Variant
from playfield.atari2600.hardware.controllers import ACTIONS, FIRE
from playfield.atari2600.hardware.palette import PALETTE
from playfield.atari2600.hardware.riot import RAM_BYTES
from playfield.atari2600.memory import (
    LAYOUT,
    ROW_BYTES,
    SNAPSHOT_VERSION,
    STATE_BYTES,
    history,
    tally,
)
from playfield.atari2600.observations import Kind, Taps
from playfield.atari2600.workspace import Workspace
from playfield.core.errors import BadInputError

_MOST_THREADS = 256
_CALLS_A_CHECK = 64
_INTERPRETED_A_TRANSLATION = 200_000_000
"""Interpreting this many instructions takes about as long as translating the ROM again."""


class Batch:
    """`reset` and `step` fill `observations`, `reward`, `frames`, `lives` and `terminated` for the
    copies that they are given, and leave the other entries alone. Use it from one thread."""

    def __init__(
        self,
        variant: Variant,
        copies: int,
        kind: Kind = "rgb",
        *,
        taps: tuple[Taps, Taps] | None = None,
        frame_skip: int = 1,
        max_pool: bool = False,
        cut_on_death: bool = False,
        fire_reset: bool = False,
        full_actions: bool = False,
        translate: bool = True,
    ) -> None:
        """`taps`, down and across, shrink an rgb or grey picture to [height, width, channels]."""
        if copies < 1 or frame_skip < 1:
            raise ValueError("A batch needs at least one copy, and one frame a step.")
        own = variant.game.actions.split()
        self.actions = tuple(ACTIONS if full_actions else own)
        """Their names, as ale-py spells them."""
        self._presses = np.array([ACTIONS[name] for name in self.actions], np.uint8)
        small = observations.small(kind, *taps) if taps else None
        self.observations = np.zeros((copies, *observations.shape(kind, small)), np.uint8)
        self.reward, self.frames, self.lives = np.zeros((3, copies), np.int64)
        self.terminated = np.zeros(copies, bool)
        self._rows = np.zeros((copies, ROW_BYTES), np.uint8)
        self._everyone, self._turns = np.arange(copies), np.zeros(2, np.int64)
        self._chosen, self._noops = np.zeros((2, copies), np.int64)
        self._pressed = np.zeros(copies, np.uint8)
        self._stuck = np.zeros((copies, frame_skip), bool)

        self.workspace = Workspace(variant)
        self._workspaces = [self.workspace]
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "atari")
        self._reset, self._step = map(libraries.interpreter().entry_point, ("reset", "step"))
        self._held: list[np.ndarray] = []
        down = observations.down(taps[0]) if taps else {}
        self._point("picture", colours=observations.colours(kind), **down)
        self._point(
            "job",
            turns=self._turns,
            chosen=self._chosen,
            rows=self._rows,
            observations=self.observations,
            pressed=self._pressed,
            stuck=self._stuck,
            noops=self._noops,
            reward=self.reward,
            frames=self.frames,
            lives=self.lives,
            terminated=self.terminated,
        )
        job = self.workspace.fields["job"]
        job["frame_skip"], job["max_pool"] = frame_skip, max_pool
        job["cut_on_death"], job["fire_reset"] = cut_on_death, fire_reset
        serve = [ACTIONS[name] for name in own[1:3]]
        job["serves"], job["serve"] = len(serve) * (serve[0] == FIRE), serve
        job["uses_screen"] = kind != "ram"
        job["keep_score"] = libraries.rules(variant.game).address("keep_score")
        job["observe"] = libraries.observer(kind, small).address("observe")

        self._translation = libraries.Translation(variant) if translate else None
        self._calls, self._patience = 0, _INTERPRETED_A_TRANSLATION
        self.translated = False
        """Whether the translation has arrived. Only the speed depends on it."""
        if self._translation:
            weakref.finalize(self, self._translation.close)
            self._take_translation()
        self.workspace.boot()
        job["start"] = self._rows[:] = self.workspace.row

    def _point(self, block: str, **arrays: np.ndarray) -> None:
        # Compiled code holds these addresses, so the arrays must outlive any change to attributes.
        self._held += arrays.values()
        for name, array in arrays.items():
            self.workspace.fields[block][name] = array.ctypes.data

    def reset(
        self, which: np.ndarray | None = None, noops: np.ndarray | int = 0, threads: int = 1
    ) -> None:
        """Start the marked copies again, each with its number of frames of NOOP."""
        self._noops[:] = noops
        self._run(self._reset, which, threads)

    def step(
        self,
        actions: np.ndarray,
        stuck: np.ndarray | bool = False,
        active: np.ndarray | None = None,
        threads: int = 1,
    ) -> None:
        """`actions` [copies] are places in `self.actions`. `stuck` [copies, frame_skip] marks the
        frames that repeat the frame before."""
        self._pressed[:] = self._presses[actions]
        self._stuck[:] = stuck
        self._run(self._step, active, threads)

    def _run(self, entry_point: Any, marked: np.ndarray | None, threads: int) -> None:
        self._calls += 1
        if not self.translated or not self._calls % _CALLS_A_CHECK:
            self._take_translation()
        chosen = self._everyone if marked is None else self._everyone[marked]
        self._chosen[: len(chosen)] = chosen
        self._turns[:] = 0, len(chosen)
        threads = max(1, min(threads, len(chosen), _MOST_THREADS))
        while len(self._workspaces) < threads:
            self._workspaces.append(self.workspace.twin())
        others = self._workspaces[1:threads]
        helpers = [self._threads.submit(entry_point, other.address) for other in others]
        try:
            entry_point(self.workspace.address)
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()

    def _take_translation(self) -> None:
        if not self._translation or not (address := self._translation.address()):
            return
        runs = [workspace.fields["run"] for workspace in self._workspaces]
        if address != runs[0]["translated"]:
            self.translated = True
            for run in runs:
                run["translated"], run["interpreted"] = address, 0
        elif sum(run["interpreted"] for run in runs) > self._patience:
            self._patience *= 2  # some code, such as that in RAM, is never translated
            self._translation.extend(np.max([x.profile for x in self._workspaces], axis=0))

    def wait_for_translation(self) -> bool:
        if self._translation:
            self._translation.wait()
        self._take_translation()
        return self.translated

    @property
    def ram(self) -> np.ndarray:
        """[copies, 128]. Writing to it changes the games."""
        return self._rows[:, :RAM_BYTES]

    def render(self, copy: int) -> np.ndarray:
        """The copy's last observation as a whole RGB picture, whatever the batch's kind."""
        self.workspace.row[:] = self._rows[copy]
        self.workspace.repaint()
        showing = self.workspace.fields["tally"]["showing"]
        canvases = self.workspace.canvases[[showing, max(showing, steps.LATEST)]]
        return np.asarray(PALETTE[canvases].max(axis=0))

    def save(self, copies: Any = slice(None)) -> np.ndarray:
        """Snapshots, as rows of `ROW_BYTES` bytes. `copies` is anything that indexes an array."""
        return np.array(self._rows[copies])

    def load(self, rows: np.ndarray, copies: Any = slice(None)) -> None:
        """Put back what `save` gave, from this batch or another of the same ROM. A snapshot
        does not hold `observations`, `reward` or `frames`, and no later step depends on them."""
        if rows.dtype != np.uint8 or rows.shape[-1:] != (ROW_BYTES,):
            raise BadInputError(f"A snapshot of the Atari core is {ROW_BYTES} bytes.")
        flat = np.ascontiguousarray(rows).reshape(-1, ROW_BYTES)
        if (LAYOUT.column(flat, tally.version) != SNAPSHOT_VERSION).any():
            raise BadInputError(
                f"This Playfield reads version {SNAPSHOT_VERSION} of the Atari core's snapshots, "
                "and this one is another. Upgrade Playfield to open it."
            )
        own = LAYOUT.column(self._rows[:1], tally.rom_checksum)
        earlier = LAYOUT.column(flat, history.states).reshape(-1, STATE_BYTES)
        sound = LAYOUT.in_bounds(flat) and LAYOUT.in_bounds(earlier)
        if (LAYOUT.column(flat, tally.rom_checksum) != own).any() or not sound:
            name = self.workspace.variant.game.name
            raise BadInputError(f"This is not a snapshot of {name}, or it is damaged.")
        self._rows[copies] = rows
        self.lives[copies] = LAYOUT.column(self._rows, tally.lives)[copies, 0]
        self.terminated[copies] = LAYOUT.column(self._rows, tally.over)[copies, 0]

    def close(self) -> None:
        """End the threads, and the compiler if it is still at work."""
        self._threads.shutdown()
        if self._translation:
            self._translation.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
