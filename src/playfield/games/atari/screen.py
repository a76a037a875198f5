"""From the emulator's palette indices to pictures."""

from typing import Any

import numpy as np
from ale_py import ALEInterface
from numba import njit

from playfield.games.transforms.pictures import Taps, luma, resample


class Palette:
    """The colour of each index. ALE does not tell, so colours are noted as they first appear."""

    def __init__(self) -> None:
        self.colours = np.zeros((256, 3), np.uint8)
        self._known = np.zeros(256, bool)

    def read(self, ale: ALEInterface, screen: np.ndarray) -> None:
        """Fill `screen` with indices, which is twenty times quicker than reading colours."""
        ale.getScreen(screen)
        if not _all_known(screen, self._known):
            self.colours[screen] = ale.getScreenRGB()
            self._known[screen] = True


@njit(cache=True)
def _all_known(screen: np.ndarray, known: np.ndarray) -> bool:
    pixels = screen.reshape(-1)
    words = pixels.view(np.uint64)
    for w in range(len(words)):
        if w == 0 or words[w] != words[w - 1]:  # most of a screen is flat
            for p in range(8 * w, 8 * w + 8):
                if not known[pixels[p]]:
                    return False
    return True


@njit(cache=True)
def paint(pair: np.ndarray, colours: np.ndarray, out: np.ndarray) -> None:
    """The brighter of two screens [2, H, W], channel by channel, into `out` [H, W, 1 or 3]."""
    channels, words_a_row = out.shape[2], out.shape[1] // 8
    first, second, pixels = pair[0].reshape(-1), pair[1].reshape(-1), out.reshape(-1)
    ours, theirs, painted = first.view(np.uint64), second.view(np.uint64), pixels.view(np.uint64)
    # Unsigned indices let the loops over a row vectorise.
    across, deep = np.uint64(words_a_row), np.uint64(channels)
    for row in range(out.shape[0]):
        start, changes = np.uint64(row) * across, np.uint64(row == 0)
        for w in range(start, start + across if row else start):
            changes |= (ours[w] ^ ours[w - across]) | (theirs[w] ^ theirs[w - across])
        if not changes:  # as most rows are the same as the one above
            for w in range(deep * start, deep * (start + across)):
                painted[w] = painted[w - deep * across]
            continue
        # Eight pixels at a time. Most are the same as the eight to their left or the eight above.
        for at in range(row * words_a_row, (row + 1) * words_a_row):
            like = at - 1
            if row and (ours[at] != ours[like] or theirs[at] != theirs[like]):
                like = at - words_a_row
            if at and ours[at] == ours[like] and theirs[at] == theirs[like]:
                painted[channels * at] = painted[channels * like]
                if channels == 3:
                    painted[3 * at + 1] = painted[3 * like + 1]
                    painted[3 * at + 2] = painted[3 * like + 2]
                continue
            for p in range(8 * at, 8 * at + 8):
                a, b = first[p], second[p]
                red = max(colours[a, 0], colours[b, 0])
                green = max(colours[a, 1], colours[b, 1])
                blue = max(colours[a, 2], colours[b, 2])
                if channels == 1:
                    pixels[p] = luma(red, green, blue)
                else:
                    pixels[3 * p], pixels[3 * p + 1], pixels[3 * p + 2] = red, green, blue


@njit(cache=True)
def paint_small(pair: np.ndarray, colours: np.ndarray, out: np.ndarray, *taps: Any) -> None:
    """`paint` and resize in one call, into `out` [h, w, 1 or 3].

    The taps down and across come as their six arrays, as numba is slow to take in named tuples.
    """
    full = np.empty((pair.shape[1], pair.shape[2], out.shape[2]), np.uint8)
    paint(pair, colours, full)
    resample(full, Taps(taps[0], taps[1], taps[2]), Taps(taps[3], taps[4], taps[5]), out)
