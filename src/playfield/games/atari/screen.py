"""From the emulator's palette indices to pictures."""

from typing import Any

import numpy as np
from ale_py import ALEInterface

from playfield.core.jit import jit
from playfield.games.transforms.images import Taps, luma, resample


class Palette:
    """The colour of each index. ALE does not tell, so colours are noted as they first appear."""

    def __init__(self, ale: ALEInterface) -> None:
        self.colours = np.zeros((256, 3), np.uint8)
        self.known = np.zeros(256, bool)
        self.last_read = ale.getScreen()
        """Indices, which are twenty times quicker to read than colours."""
        self.learn(ale)

    def learn(self, ale: ALEInterface) -> None:
        """Note the colours of `last_read`, which the emulator must still be showing."""
        self.colours[self.last_read] = ale.getScreenRGB()
        self.known[self.last_read] = True


class Screen:
    """Two frames of one game, as indices. Most rows stay the same from one step to the next, so
    only the others are checked for new colours and shrunk again."""

    def __init__(self, palette: Palette) -> None:
        self._palette = palette
        self.frames = np.zeros((2, *palette.last_read.shape), np.uint8)
        self._changed = np.ones(len(palette.last_read), bool)

    def read(self, ale: ALEInterface, frame: int) -> None:
        ale.getScreen(self._palette.last_read)
        if not self.put(self._palette.last_read, frame):
            self._palette.learn(ale)

    def put(self, indices: np.ndarray, frame: int) -> bool:
        """Says whether the palette has all of its colours."""
        return bool(_put(indices, self.frames[frame], self._changed, self._palette.known))

    def paint(self, out: np.ndarray) -> None:
        _paint(self.frames[0], self.frames[1], self._palette.colours, out)

    def paint_small(self, out: np.ndarray, taps: tuple[np.ndarray, ...]) -> None:
        """After the first call, `out` must hold what the call before left in it."""
        _paint_small(self.frames, self._changed, self._palette.colours, out, *taps)


@jit
def _put(indices: np.ndarray, frame: np.ndarray, changed: np.ndarray, known: np.ndarray) -> bool:
    pixels, all_known = indices.reshape(-1), True
    new, old = pixels.view(np.uint64), frame.reshape(-1).view(np.uint64)
    across = np.uint64(frame.shape[1] // 8)
    for row in range(len(frame)):
        start, changes = np.uint64(row) * across, np.uint64(changed[row])
        for w in range(start, start + across):
            changes |= new[w] ^ old[w]
        if not changes:
            continue
        changed[row] = True
        for at in range(np.int64(start), np.int64(start + across)):
            old[at] = new[at]
            if at == 0 or new[at] != new[at - 1]:  # most of a screen is flat
                for p in range(8 * at, 8 * at + 8):
                    all_known &= known[pixels[p]]
    return all_known


@jit
def _paint(one: np.ndarray, other: np.ndarray, colours: np.ndarray, out: np.ndarray) -> None:
    """The brighter of two frames [H, W], channel by channel, into `out` [H, W, 1 or 3]."""
    channels, words_a_row = out.shape[2], out.shape[1] // 8
    first, second, pixels = one.reshape(-1), other.reshape(-1), out.reshape(-1)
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


@jit
def _paint_small(
    frames: np.ndarray, changed: np.ndarray, colours: np.ndarray, out: np.ndarray, *taps: Any
) -> None:
    """Paint and resize the bands of `out` [h, w, 1 or 3] that lie over changed rows.

    The taps down and across come as their six arrays, as numba is slow to take in named tuples.
    """
    first, sources, weight, across = taps[0], taps[1], taps[2], Taps(taps[3], taps[4], taps[5])
    full = np.empty((frames.shape[1], frames.shape[2], out.shape[2]), np.uint8)
    top = 0
    for y in range(len(out) + 1):
        if y < len(out) and changed[first[y] : first[y] + sources[y]].any():
            continue
        if top < y:
            low, high = first[top], first[y - 1] + sources[y - 1]
            _paint(frames[0][low:high], frames[1][low:high], colours, full[low:high])
            resample(full, Taps(first[top:y], sources[top:y], weight[top:y]), across, out[top:y])
        top = y + 1
    changed[:] = False
