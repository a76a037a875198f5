"""Telling when players repeat one game, which then says no more than it did the first time."""

import zlib

import numpy as np

from playfield.arena.play import Moment

_MOSTLY = 0.9


class Transcripts:
    """A checksum of everything that was seen, played and paid in each game."""

    def __init__(self, games: int) -> None:
        self.checksums = np.zeros(games, np.int64)

    def note(self, moment: Moment) -> None:
        step = moment.step
        parts = [*step.obs.values(), step.reward]
        if moment.moves is not None and moment.movers is not None:
            parts.append(moment.moves * moment.movers[..., None])
        for copy in np.flatnonzero(moment.playing).tolist():
            checksum = int(self.checksums[moment.first_game + copy])
            for part in parts:
                checksum = zlib.crc32(part[copy].tobytes(), checksum)
            self.checksums[moment.first_game + copy] = checksum


def first_of_each(checksums: np.ndarray, setups: np.ndarray) -> np.ndarray:
    """The indices of the distinct games. `setups` [games, ...] is what each began from."""
    return np.sort(np.unique(np.column_stack([setups, checksums]), axis=0, return_index=True)[1])


def are_repeats(checksums: np.ndarray, setups: np.ndarray) -> bool:
    """Whether nearly every game with a setup that was played before went the usual way."""
    setup = np.unique(setups, axis=0, return_inverse=True)[1].ravel()
    kinds, counts = np.unique(np.column_stack([setup, checksums]), axis=0, return_counts=True)
    commonest = np.zeros(setup.max() + 1, int)
    np.maximum.at(commonest, kinds[:, 0], counts)
    again = len(setup) - len(commonest)
    return bool(again and (commonest - 1).sum() >= _MOSTLY * again)
