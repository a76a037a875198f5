"""A count-based exploration bonus that lasts only while the game's own rewards are rare."""

import numpy as np

from playfield.core.game import Game, Step
from playfield.core.jit import jit
from playfield.games.transforms.base import Transform

_COUNTS, _FLAGS_A_COPY = 2**18, 2**13


class NoveltyBonus(Transform):
    """Pays size / sqrt(n) for an observation that is new in this game, and that n games have shown.

    It fades as the copies find rewards, and is gone while half of them have had one in this game or
    the last. A reward that is the same as a game's first, such as a cost for each step, is none.
    """

    def __init__(self, inner: Game, size: float) -> None:
        super().__init__(inner)
        copies, self._size = self.spec.copies, size
        self._counts = self.remember("counts", np.zeros(_COUNTS, np.uint32))
        self._seen = self.remember("seen", np.zeros((copies, _FLAGS_A_COPY // 8), np.uint8))
        self._first_reward = self.remember("first_reward", np.full(copies, np.nan))
        self._rewarded = self.remember("rewarded", np.zeros((2, copies), bool))

    def after(self, step: Step) -> Step:
        reward, ended = step.extras["raw_reward"], step.terminated[:, 0]
        share = _note_rewards(
            reward, ended, step.moved, step.fresh, self._first_reward, self._rewarded
        )
        if (weight := self._size * (1 - 2 * share)) > 0:
            self._seen[step.fresh] = 0
            keys, changed = np.zeros(len(reward), np.uint64), step.moved | step.fresh
            for part in step.obs.values():
                _hash(
                    np.ascontiguousarray(part).reshape(len(keys), -1).view(np.uint8), changed, keys
                )
            novelty = _visit(keys, changed, self._seen, self._counts)
            step.reward += (weight * novelty * step.moved)[:, None, None]
        return step


@jit
def _note_rewards(
    reward: np.ndarray,
    terminated: np.ndarray,
    moved: np.ndarray,
    fresh: np.ndarray,
    first: np.ndarray,
    rewarded: np.ndarray,
) -> float:
    """The share of the copies that have been rewarded in this game or the last."""
    for i in range(len(reward)):
        if fresh[i]:
            rewarded[1, i], rewarded[0, i], first[i] = rewarded[0, i], False, np.nan
        elif moved[i]:
            first[i] = reward[i] if np.isnan(first[i]) else first[i]
            # Where every step pays or costs the same, it is the end that counts.
            rewarded[0, i] |= reward[i] != first[i] or (terminated[i] and reward[i] != 0)
    return float((rewarded[0] | rewarded[1]).mean())


@jit
def _hash(rows: np.ndarray, which: np.ndarray, keys: np.ndarray) -> None:
    """FNV-1a."""
    for i in np.flatnonzero(which):
        key = keys[i] ^ np.uint64(0xCBF29CE484222325)
        for byte in rows[i]:
            key = (key ^ np.uint64(byte)) * np.uint64(0x100000001B3)
        keys[i] = key ^ (key >> np.uint64(32))


@jit
def _visit(keys: np.ndarray, which: np.ndarray, seen: np.ndarray, counts: np.ndarray) -> np.ndarray:
    novelty = np.zeros(len(keys))
    for i in np.flatnonzero(which):
        byte, bit = divmod(np.int64(keys[i] >> np.uint64(40)) % _FLAGS_A_COPY, 8)
        if not seen[i, byte] >> bit & 1:
            seen[i, byte] |= 1 << bit
            slot = keys[i] % np.uint64(_COUNTS)
            counts[slot] += 1
            novelty[i] = counts[slot] ** -0.5
    return novelty
