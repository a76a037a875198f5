"""Finding the ways in which a board can be mirrored or turned, and still be the same game.

Each candidate is tried on random games: their mirrored moves must give the mirrored positions, the
mirrored legal moves and the same results.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from playfield.core.game import Arrays, GameSpec
from playfield.core.seeding import derive
from playfield.games.simulator import OVER, Positions

_GAMES, _MOST_POSITIONS = 24, 1500
_MOST_OTHER_ACTIONS = 2
"""After those for the cells, such as a pass."""


class Symmetry(NamedTuple):
    """Indices: the image of a flattened array `x` is `x[..., indices]`."""

    actions: np.ndarray
    parts: Arrays


def find_symmetries(simulator: Any, spec: GameSpec) -> list[Symmetry]:
    """Without the identity. Only those that keep the first position as it is can be found."""
    rng, seeds = np.random.default_rng(0), derive(0, "symmetries", _GAMES)
    games, total = [], 0
    for seed in seeds:  # one at a time, so that the number of rows changes nothing
        if total < _MOST_POSITIONS:
            games.append((seed, *_play(simulator, seed, None, rng)))
            total += len(games[-1][1])
    seen, found = _joined([positions for *_, own in games for positions in own]), []
    for cells, actions in _candidates(spec):
        images, renamed = [], np.argsort(actions)
        for seed, moves, _ in games:
            played, own = _play(simulator, seed, renamed[moves], rng)
            images += own
            if len(played) != len(moves):
                break
        else:
            if symmetry := _matched(seen, _joined(images), cells, actions):
                found.append(symmetry)
    return found


def _play(simulator: Any, seed: Any, moves: Any, rng: Any) -> tuple[np.ndarray, list[Positions]]:
    """These moves as far as they are legal, or with None random ones."""
    row, played = np.zeros(1, np.int64), list[int]()
    seen = [simulator.start(row, seed[None])]
    while seen[-1].mover[0] != OVER and (moves is None or len(played) < len(moves)):
        legal = np.flatnonzero(seen[-1].legal[0])
        if (move := rng.choice(legal) if moves is None else moves[len(played)]) not in legal:
            break
        played.append(move)
        seen.append(simulator.play(row, 0, np.array([move]), 0))
    return np.array(played, np.int64), seen


def _joined(each: list[Positions]) -> Positions:
    obs = {name: np.concatenate([x.obs[name] for x in each]) for name in each[0].obs}
    legal, mover, outcome = (
        np.concatenate(column) for column in zip(*(x[1:] for x in each), strict=True)
    )
    return Positions(obs, legal, mover, outcome)


def _candidates(spec: GameSpec) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Indices for the cells, and for the actions: one to each cell, or one to each column."""
    count, shapes = spec.actions.choices, [part.shape or () for part in spec.parts.values()]
    boards = {pair for shape in shapes for pair in itertools.pairwise(shape)}
    for rows, columns in sorted(boards | {(math.isqrt(count),) * 2}):
        grid, by_cell = np.arange(rows * columns).reshape(rows, columns), count - rows * columns
        if 0 <= by_cell <= _MOST_OTHER_ACTIONS and min(rows, columns) > 1:
            images = [grid, grid[::-1], grid[:, ::-1], grid[::-1, ::-1]]
            for image in images[1:] + [x.T for x in images] * (rows == columns):
                yield image.ravel(), np.append(image, np.arange(grid.size, count))
        elif count == columns:
            yield grid[:, ::-1].ravel(), np.arange(count)[::-1]


def _matched(seen: Positions, images: Positions, cells: Any, actions: Any) -> Symmetry | None:
    going = seen.mover != OVER
    if not (
        np.array_equal(seen.mover, images.mover)
        and np.array_equal(seen.outcome, images.outcome)
        and np.array_equal(seen.legal[going][:, actions], images.legal[going])
    ):
        return None
    parts = {}
    for name, part in seen.obs.items():
        before, after = (x[going].reshape(going.sum(), -1) for x in (part, images.obs[name]))
        if (indices := _indices(before, after, cells, actions)) is None:
            return None
        parts[name] = indices
    return Symmetry(actions, parts)


def _indices(before: np.ndarray, after: np.ndarray, cells: Any, actions: Any) -> np.ndarray | None:
    """A part may stay as it is, be a mask, or be planes of cells, which may also change places, as
    those for a board's two edges do."""
    same = np.arange(before.shape[1])
    for indices in (same, actions):
        if len(indices) == len(same) and np.array_equal(before[:, indices], after):
            return np.asarray(indices)
    if len(same) % len(cells):
        return None
    for planes in (same.reshape(-1, len(cells)), same.reshape(len(cells), -1).T):
        indices = np.full_like(same, -1)
        for plane in planes:
            sources = (other[cells] for other in (plane, *planes))
            fitting = (x for x in sources if np.array_equal(before[:, x], after[:, plane]))
            indices[plane] = next(fitting, -1)
        if (indices >= 0).all():
            return indices
    return None
