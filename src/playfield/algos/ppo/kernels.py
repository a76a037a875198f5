"""Sampling actions, and PPO's loss with its gradient, compiled.

A row of `outputs` has the logits of each choice, whose `sizes` are given, then the means of any
continuous values. A mask with no rows allows everything.
"""

from typing import Any

import numpy as np

from playfield.core.jit import jit
from playfield.nets.distribution import IMPOSSIBLE

_kernel = jit(nogil=True, error_model="numpy")
_HALF_LOG_TWO_PI = np.float32(0.5 * np.log(2 * np.pi))


@jit(inline="always")
def _softmax(
    outputs: np.ndarray, n: int, legal: np.ndarray, row: int, span: Any, out: np.ndarray
) -> None:
    """Puts one choice's log-probabilities in `out[0]`, and its probabilities in `out[1]`."""
    top, total = np.float32(-np.inf), np.float32(0)
    for a in range(*span):
        out[0, a] = outputs[n, a] if not len(legal) or legal[row, a] else IMPOSSIBLE
        top = max(top, out[0, a])
    for a in range(*span):
        out[1, a] = np.exp(out[0, a] - top) if out[0, a] != top else 1
        total += out[1, a]
    log_total = np.log(total)
    for a in range(*span):
        out[0, a], out[1, a] = out[0, a] - top - log_total, out[1, a] / total


@_kernel
def sample(
    outputs: np.ndarray, legal: np.ndarray, sizes: np.ndarray, std: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """As `ActionDistribution.sample`, but a continuous value's `noise` is standard normal."""
    action, table = np.empty_like(noise), np.empty((2, sizes.sum()), np.float32)
    for n in range(len(outputs)):
        first = 0
        for choice, size in enumerate(sizes):
            _softmax(outputs, n, legal, n, (first, first + size), table)
            below, chosen = np.float32(0), 0
            for a in range(size):
                if table[1, first + a] > 0 and below < max(noise[n, choice], 1e-30):
                    chosen = a
                below += table[1, first + a]
            action[n, choice], first = chosen, first + size
        for k in range(len(std)):
            action[n, len(sizes) + k] = outputs[n, first + k] + std[k] * noise[n, len(sizes) + k]
    return action


@_kernel
def loss_gradient(
    heads: tuple[np.ndarray, np.ndarray, int],
    slopes: tuple[np.ndarray, np.ndarray],
    distribution: tuple[np.ndarray, np.ndarray],
    batch: Any,
    rows: np.ndarray,
    weights: tuple[float, float, float],
) -> tuple[np.ndarray, np.ndarray]:
    """As `PPO._loss`, for those `rows` of the batch. Fills `slopes` with the gradient at the
    outputs and the values, and gives that of the log std, and the terms of each row's loss."""
    (outputs, values, column), (by_outputs, by_values) = heads, slopes
    (sizes, log_std), (clip, value_weight, entropy_weight) = distribution, weights
    action, old_log_prob, advantage, returns, weight, legal = batch
    table, precision = np.empty((2, sizes.sum()), np.float32), np.exp(-2 * log_std)
    entropies, by_log_std = np.empty(len(sizes), np.float32), np.zeros(len(log_std))
    terms, spread = np.empty((4, len(rows)), np.float32), (log_std + _HALF_LOG_TWO_PI).sum()
    for n, row in enumerate(rows):
        first, log_prob, entropy = 0, -spread, spread + 0.5 * len(log_std)
        for choice, size in enumerate(sizes):
            _softmax(outputs, n, legal, row, (first, first + size), table)
            entropies[choice] = 0
            for a in range(first, first + size):
                entropies[choice] -= table[1, a] * table[0, a]
            log_prob += table[0, first + int(action[row, choice])]
            entropy, first = entropy + entropies[choice], first + size
        for k in range(len(log_std)):
            log_prob -= (
                0.5 * precision[k] * (action[row, len(sizes) + k] - outputs[n, first + k]) ** 2
            )

        share, log_ratio = weight[row] / len(rows), np.float32(log_prob - old_log_prob[row])
        ratio = np.float64(np.exp(log_ratio))  # as the clip is, or equal sides would round apart
        free, held = ratio * advantage[row], min(max(ratio, 1 - clip), 1 + clip) * advantage[row]
        pull, bonus = share * free if not free > held else 0.0, share * entropy_weight
        error = values[n, column] - returns[row]
        terms[0, n], terms[1, n] = -min(free, held), error * error
        terms[2, n], terms[3, n] = entropy, log_ratio

        by_values[n, column], first = 2 * share * value_weight * error, 0
        for choice, size in enumerate(sizes):
            for a in range(first, first + size):
                by_outputs[n, a] = table[1, a] * (pull + bonus * (table[0, a] + entropies[choice]))
            by_outputs[n, first + int(action[row, choice])] -= pull
            first += size
        for k in range(len(log_std)):
            miss = action[row, len(sizes) + k] - outputs[n, first + k]
            by_outputs[n, first + k] = -pull * miss * precision[k]
            by_log_std[k] -= pull * (miss * miss * precision[k] - 1) + bonus
    return by_log_std.astype(np.float32), terms
