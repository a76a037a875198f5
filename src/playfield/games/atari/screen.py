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
    height, width, channels = out.shape
    words = pair.view(np.uint64)
    rows = out.reshape(height, width * channels)
    for y in range(height):
        changed = np.uint64(y == 0)
        if y:
            for w in range(width // 8):
                changed |= (words[0, y, w] ^ words[0, y - 1, w]) | (
                    words[1, y, w] ^ words[1, y - 1, w]
                )
        if not changed:
            for x in range(width * channels):
                rows[y, x] = rows[y - 1, x]
            continue
        for x in range(width):
            a, b = pair[0, y, x], pair[1, y, x]
            red = max(colours[a, 0], colours[b, 0])
            green = max(colours[a, 1], colours[b, 1])
            blue = max(colours[a, 2], colours[b, 2])
            if channels == 1:
                rows[y, x] = luma(red, green, blue)
            else:
                rows[y, 3 * x], rows[y, 3 * x + 1], rows[y, 3 * x + 2] = red, green, blue


@njit(cache=True)
def paint_small(
    pair: np.ndarray, colours: np.ndarray, down: Taps, across: Taps, out: np.ndarray
) -> None:
    """`paint` and resize in one call, into `out` [h, w, 1 or 3]."""
    full = np.empty((pair.shape[1], pair.shape[2], out.shape[2]), np.uint8)
    paint(pair, colours, full)
    resample(full, down, across, out)
