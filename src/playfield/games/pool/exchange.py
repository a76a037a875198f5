"""The shared arrays through which a Pool and its workers play, with a row for each copy."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from playfield.core.game import GameSpec, Step
from playfield.games.pool.memory import Layout

_STEP, _RESTART = "step/", "restart/"


def layout_for(spec: GameSpec, restarts_ahead: bool) -> Layout:
    rows = {
        "actions": np.zeros((1, spec.seats, spec.actions.width), spec.actions.dtype),
        "which": np.zeros(1, bool),
        "seeds": np.zeros(1, np.uint64),
        "levels": np.zeros(1, np.int64),
        "restarted": np.zeros(1, bool),
    }
    for prefix in (_STEP, _RESTART)[: 1 + restarts_ahead]:
        rows |= {prefix + name: row for name, row in Step.blank(replace(spec, copies=1)).arrays()}
    return {name: ((spec.copies, *row.shape[1:]), row.dtype) for name, row in rows.items()}


class Exchange:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.actions, self.which = arrays["actions"], arrays["which"]
        self.seeds, self.levels = arrays["seeds"], arrays["levels"]
        self.restarted = arrays["restarted"]
        """The copies that a worker went on to restart, once its step was done."""
        step, restart = (
            {name.removeprefix(start): x for name, x in arrays.items() if name.startswith(start)}
            for start in (_STEP, _RESTART)
        )
        self.step = Step.from_arrays(step)
        self.restart = Step.from_arrays(restart) if restart else self.step
        """What a reset gave."""
