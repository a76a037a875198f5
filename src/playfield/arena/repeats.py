"""Telling when players repeat one game, which then says no more than it did the first time."""

import zlib

import numpy as np

from playfield.arena.play import PlayStep

_MOSTLY = 0.9


class Transcripts:
    """A checksum of everything that was seen, played and paid in each game."""

    def __init__(self, games: int) -> None:
        self.checksums = np.zeros(games, np.int64)

    def note(self, play_step: PlayStep) -> None:
        step = play_step.step
        parts = [*step.obs.values(), step.reward]
        if play_step.moves is not None and play_step.movers is not None:
            parts.append(play_step.moves * play_step.movers[..., None])
        for copy in np.flatnonzero(play_step.playing).tolist():
            checksum = int(self.checksums[play_step.first_game + copy])
            for part in parts:
                checksum = zlib.crc32(part[copy].tobytes(), checksum)
            self.checksums[play_step.first_game + copy] = checksum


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
