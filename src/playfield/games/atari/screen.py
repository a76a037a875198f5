"""From the emulator's palette indices to pictures."""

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
    # Eight pixels at a time. Most are the same as the eight to their left or the eight above.
    ours, theirs, painted = first.view(np.uint64), second.view(np.uint64), pixels.view(np.uint64)
    for w in range(len(ours)):
        like = w - 1
        if w >= words_a_row and (ours[w] != ours[like] or theirs[w] != theirs[like]):
            like = w - words_a_row
        if w and ours[w] == ours[like] and theirs[w] == theirs[like]:
            painted[channels * w] = painted[channels * like]
            if channels == 3:
                painted[3 * w + 1], painted[3 * w + 2] = (
                    painted[3 * like + 1],
                    painted[3 * like + 2],
                )
            continue
        for p in range(8 * w, 8 * w + 8):
            a, b = first[p], second[p]
            red = max(colours[a, 0], colours[b, 0])
            green = max(colours[a, 1], colours[b, 1])
            blue = max(colours[a, 2], colours[b, 2])
            if channels == 1:
                pixels[p] = luma(red, green, blue)
            else:
                pixels[3 * p], pixels[3 * p + 1], pixels[3 * p + 2] = red, green, blue


@njit(cache=True)
def paint_small(
    pair: np.ndarray, colours: np.ndarray, down: Taps, across: Taps, out: np.ndarray
) -> None:
    """`paint` and resize in one call, into `out` [h, w, 1 or 3]."""
    full = np.empty((pair.shape[1], pair.shape[2], out.shape[2]), np.uint8)
    paint(pair, colours, full)
    resample(full, down, across, out)
