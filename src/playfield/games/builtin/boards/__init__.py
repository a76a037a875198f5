"""Tic-tac-toe (after Citaman/2020_5A_IABD_DRL_Gym) and Connect Four."""

from collections.abc import Callable
from functools import partial

import numpy as np
from gymnasium import spaces

from playfield.games.builtin.boards import drawing, rules
from playfield.games.builtin.kernel import Kernel, Observation


def _kernel(
    shape: rules.Shape,
    planes: int | tuple[int, ...],
    observe: Callable[..., None],
    draw: Callable[..., np.ndarray],
) -> Kernel:
    return Kernel(
        allocate=partial(rules.allocate, shape),
        reset=partial(rules.reset, shape),
        step=partial(rules.step, shape),
        observations={"state": Observation(spaces.MultiBinary(planes), observe)},
        draw=draw,
        actions=shape.moves,
        board=(shape.moves // shape.columns, shape.columns),
        max_steps=shape.rows * shape.columns,
        steps_per_second=2,
        options=rules.Options,
        seats=2,
        turn_based=True,
        masked=True,
        position_of=partial(rules.position_of, shape),
        write=partial(drawing.write, shape),
    )


TICTACTOE = _kernel(rules.NOUGHTS, 27, rules.observe_marks, drawing.draw_marks)
CONNECT_FOUR = _kernel(rules.FOURS, (2, 6, 7), rules.observe_sides, drawing.draw_discs)
