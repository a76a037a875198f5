"""A Game whose copies are spread over worker processes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from playfield.core.errors import CannotRestoreError, GameError, PlayfieldError
from playfield.core.flags import any_set
from playfield.core.game import Arrays, Game, LastInfo, Step
from playfield.core.state import Tree, join_rows, split_rows, take_rows
from playfield.games.config import BuildArgs
from playfield.games.pool.exchange import Exchange, layout_for
from playfield.games.pool.group import WorkerGroup


class Pool(Game):
    def __init__(
        self,
        order: BuildArgs,
        workers: int,
        at_once: Callable[[], int],
        next_seeds: np.ndarray | None = None,
    ) -> None:
        """`at_once` says how many of the workers may run just now.

        With `next_seeds` [N], the caller promises to follow any step that ends a game with a reset
        of that copy from that seed. The workers then restart it unasked, which saves calling them
        twice at nearly every step.
        """
        self.spec = spec = order.spec
        self._at_once, self._next_seeds = at_once, next_seeds
        workers = min(workers, spec.copies) if spec.independent else 1
        self._rows = split_rows(spec.copies, workers)
        self._group = WorkerGroup(
            workers,
            layout_for(spec, next_seeds is not None),
            order.game_config.settings.vector.timeout,
            bool(order.render),
        )
        self._shared = Exchange(self._group.arrays)
        self._ahead = False
        """The workers have restarted copies that the caller has yet to ask for."""
        self._infos: list[dict[int, Any] | None] = []
        """Each worker's reply to the last step."""
        self._failed_restart: PlayfieldError | None = None

        def share(rows: slice) -> tuple[BuildArgs, slice]:
            return replace(order, spec=replace(spec, copies=rows.stop - rows.start)), rows

        try:
            self._everyone("make", share)
        except BaseException:
            self.close()
            raise

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        if self._failed_restart:
            raise self._failed_restart
        shared, ahead, self._ahead = self._shared, self._ahead, False
        if ahead and which.tobytes() == shared.restarted.tobytes():
            return shared.restart.copy()
        frames = shared.restart.frames.copy()
        shared.which[...] = which & ~shared.restarted if ahead else which
        shared.seeds[...], shared.levels[...] = seeds, levels
        self._everyone("reset")
        step = shared.restart.copy()
        if ahead:
            step.fresh |= shared.restarted
            step.frames += frames
        return step

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        shared = self._shared
        shared.actions[...], shared.which[...] = actions, active
        if self._next_seeds is None:
            self._infos = self._everyone("step")
        else:
            shared.seeds[...], shared.restarted[...] = self._next_seeds, False
            self._infos = self._everyone("step_and_restart")
            self._ahead = any_set(shared.restarted)
        return shared.step.copy()

    def last_info(self, copies: np.ndarray) -> LastInfo | None:
        if self._infos.count(None) == len(self._infos):
            return None
        found: dict[int, Any] = {}
        for number, (rows, known) in enumerate(zip(self._rows, self._infos, strict=True)):
            own = [i - rows.start for i in copies.tolist() if rows.start <= i < rows.stop]
            if known is not None and (cut_by_us := [i for i in own if i not in known]):
                self._group.send(number, "last_info", cut_by_us)
                known |= self._receive(number)
            found |= {rows.start + i: numbers for i, numbers in (known or {}).items()}
        return [found.get(i) or [{}] * self.spec.seats for i in copies.tolist()]

    def render(self, copy: int) -> np.ndarray:
        return np.asarray(self._ask_about(copy, "render"))

    def ram(self, copy: int) -> Any:
        return self._ask_about(copy, "ram")

    def text(self, copy: int) -> Any:
        return self._ask_about(copy, "text")

    def move_names(self, copy: int) -> Any:
        return self._ask_about(copy, "move_names")

    def save(self, copies: np.ndarray) -> Arrays:
        shares = [self._share_of(copies, rows) for rows in self._rows]
        saved = join_rows(self._everyone("save", lambda rows: self._share_of(copies, rows)[:1]))
        in_order: Arrays = take_rows(saved, np.argsort(np.concatenate([at for _, at in shares])))
        return in_order

    def load(self, copies: np.ndarray, snapshots: Arrays) -> Step:
        def share(rows: slice) -> tuple[np.ndarray, Arrays]:
            own, places = self._share_of(copies, rows)
            return own, take_rows(snapshots, places)

        self._everyone("load", share)
        return self._shared.step.copy()

    @staticmethod
    def _share_of(copies: np.ndarray, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """Those of `copies` that are in a worker's rows, as it counts them, and their places."""
        places = np.flatnonzero((copies >= rows.start) & (copies < rows.stop))
        return copies[places] - rows.start, places

    def simulator(self, rows: int) -> Any:
        """It is in the first worker, and so has its deadline."""
        methods = ("start", "load", "play", "play_out")
        calls = {name: partial(self._group.call, 0, "simulate", rows, name) for name in methods}
        return SimpleNamespace(**calls)

    def _ask_about(self, copy: int, method: str) -> Any:
        number = next(i for i, rows in enumerate(self._rows) if copy < rows.stop)
        self._group.send(number, method, copy - self._rows[number].start)
        return self._receive(number)

    def state(self) -> Tree:
        # One row a copy, so that a run can resume with another number of workers.
        state: Tree = join_rows(self._everyone("state"))
        return state

    def restore(self, state: Tree) -> None:
        self._everyone("restore", lambda rows: (take_rows(state, rows),))

    def close(self) -> None:
        self._group.close()
        self._shared = None  # type: ignore[assignment]  # which unmaps the memory

    def _everyone(
        self, method: str, arguments: Callable[[slice], tuple[Any, ...]] | None = None
    ) -> list[Any]:
        replies, beyond_restoring, sent = [], None, 0
        for number, rows in enumerate(self._rows):
            while sent < len(self._rows) and (sent == number or sent < number + self._at_once()):
                self._group.send(sent, method, *(arguments(self._rows[sent]) if arguments else ()))
                sent += 1
            try:
                replies.append(self._receive(number))
            except CannotRestoreError as error:
                beyond_restoring = error  # play goes on, so the other replies must still be read
            except PlayfieldError as error:
                if method != "step_and_restart" or not any_set(self._shared.restarted[rows]):
                    raise
                self._failed_restart = self._failed_restart or error  # its step was sound
                replies.append(None)
        if beyond_restoring:
            raise beyond_restoring
        return replies

    def _receive(self, number: int) -> Any:
        try:
            return self._group.receive(number)
        except GameError as error:
            known = self.spec.independent and error.copy is not None
            copy = self._rows[number].start + (error.copy or 0) if known else None
            raise GameError(error.cause, copy, error.trace) from None
