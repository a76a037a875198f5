"""Ranks and novelty. A behaviour is [steps, values], where a final position has one step."""

from collections.abc import Sequence

import numpy as np


def centred_ranks(values: np.ndarray) -> np.ndarray:
    """From -0.5 to 0.5. Ties share their mean rank, so that flat fitness moves nothing."""
    _, group, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((counts.cumsum() - (counts + 1) / 2)[group] / (len(values) - 1) - 0.5)


def aligned(behaviours: Sequence[np.ndarray], steps: int = 0) -> np.ndarray:
    """The shorter are extended by repeating their last step."""
    places = np.arange(max(steps, *map(len, behaviours)))
    return np.stack([each[places.clip(max=len(each) - 1)] for each in behaviours]).astype(
        np.float32
    )


def novelty(
    behaviours: Sequence[np.ndarray], archive: Sequence[np.ndarray], nearest: int
) -> np.ndarray:
    """The mean distance from each to its nearest in the archive."""
    known, lengths = aligned(archive, max(map(len, behaviours))), np.array(list(map(len, archive)))
    steps, distances = np.arange(known.shape[1]), []
    for behaviour in behaviours:
        squares = np.square(known - aligned([behaviour], len(steps))).sum(axis=2)
        # Each pair is compared only as far as the longer of the two goes.
        within = steps < np.maximum(lengths, len(behaviour))[:, None]
        distances.append(np.sqrt((squares * within).sum(axis=1, dtype=np.float64)))
    return np.asarray(np.sort(distances, axis=1)[:, :nearest].mean(axis=1))
