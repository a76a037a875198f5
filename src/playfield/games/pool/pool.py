"""A Game whose copies are spread over worker processes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from playfield.core.errors import CannotRestoreError, GameError
from playfield.core.game import Game, Step
from playfield.core.state import Tree, join_rows, split_rows, take_rows
from playfield.games.config import BuildArgs
from playfield.games.pool.group import WorkerGroup


class Pool(Game):
    def __init__(self, order: BuildArgs, workers: int, at_once: Callable[[], int]) -> None:
        """`at_once` says how many of the workers may run just now."""
        self.spec = spec = order.spec
        self._at_once = at_once
        workers = min(workers, spec.copies) if spec.independent else 1
        self._rows = split_rows(spec.copies, workers)
        layout = {
            name: ((spec.copies, *row.shape[1:]), row.dtype)
            for name, row in Step.blank(replace(spec, copies=1)).arrays()
        }
        self._group = WorkerGroup(
            workers, layout, order.game_config.settings.vector.timeout, order.render
        )

        def share(rows: slice) -> tuple[BuildArgs, slice]:
            return replace(order, spec=replace(spec, copies=rows.stop - rows.start)), rows

        try:
            self._everyone("make", share)
        except BaseException:
            self.close()
            raise

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        self._everyone("reset", lambda rows: (which[rows], seeds[rows], levels[rows]))
        return self._collect()

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        self._everyone("step", lambda rows: (actions[rows], active[rows]))
        return self._collect()

    def render(self, copy: int) -> np.ndarray:
        return np.asarray(self._ask_about(copy, "render"))

    def ram(self, copy: int) -> Any:
        return self._ask_about(copy, "ram")

    def _ask_about(self, copy: int, method: str) -> Any:
        number = next(i for i, rows in enumerate(self._rows) if copy < rows.stop)
        self._group.send(number, method, copy - self._rows[number].start)
        return self._receive(number)

    def state(self) -> Tree:
        # One row a copy, so that a run can resume with another number of workers.
        state: Tree = join_rows(self._everyone("state", lambda _: ()))
        return state

    def restore(self, state: Tree) -> None:
        self._everyone("restore", lambda rows: (take_rows(state, rows),))

    def close(self) -> None:
        self._group.close()

    def _collect(self) -> Step:
        return Step.from_arrays({name: array.copy() for name, array in self._group.arrays.items()})

    def _everyone(self, method: str, arguments: Callable[[slice], tuple[Any, ...]]) -> list[Any]:
        replies, beyond_restoring, sent = [], None, 0
        for number in range(len(self._rows)):
            while sent < min(len(self._rows), number + self._at_once()):
                self._group.send(sent, method, *arguments(self._rows[sent]))
                sent += 1
            try:
                replies.append(self._receive(number))
            except CannotRestoreError as error:
                beyond_restoring = error  # play goes on, so the other replies must still be read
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
