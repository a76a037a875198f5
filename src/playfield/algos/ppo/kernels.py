"""Dense layers and PPO's loss for one discrete choice, compiled, with their gradients.

Activations are [features, rows], so that every inner loop runs along the batch and vectorises
however narrow the layer is. Rows are taken by index: those from iteration do not vectorise.
"""

import numpy as np

from playfield.core.jit import jit
from playfield.nets.preprocess import CLIP_DEVIATIONS

_kernel = jit(nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
_ZERO = np.float32(0)
_STRIP = 512  # rows at a time, so that sums stay in the nearest cache


@_kernel
def gather(obs: np.ndarray, rows: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Those rows of `obs` [n, features], standardised."""
    out, limit = np.empty((obs.shape[1], len(rows)), np.float32), np.float32(CLIP_DEVIATIONS)
    for n, row in enumerate(rows):
        for i in range(obs.shape[1]):
            out[i, n] = min(max((obs[row, i] - mean[i]) * scale[i], -limit), limit)
    return out


@_kernel
def forward(weight: np.ndarray, bias: np.ndarray, x: np.ndarray, relu: bool) -> np.ndarray:
    out = np.empty((len(weight), x.shape[1]), np.float32)
    for start in range(0, x.shape[1], _STRIP):
        for j in range(len(out)):
            sums = out[j, start : start + _STRIP]
            _weigh(sums, bias[j], weight[j], x, start)
            if relu:
                for n in range(len(sums)):
                    sums[n] = _ZERO if sums[n] < 0 else sums[n]
    return out


@_kernel
def weight_gradients(x: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a layer's weight and bias, from its input and the gradient at its output."""
    weight, bias = (
        np.empty((len(gradient), len(x)), np.float32),
        np.empty(len(gradient), np.float32),
    )
    for j in range(len(gradient)):
        own, total = gradient[j], _ZERO
        for n in range(len(own)):
            total += own[n]
        bias[j] = total
        for i in range(len(x)):
            seen, total = x[i], _ZERO
            for n in range(len(own)):
                total += own[n] * seen[n]
            weight[j, i] = total
    return weight, bias


@_kernel
def backward(weight: np.ndarray, x: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """The gradient before the ReLU that gave a layer its input `x`."""
    out = np.empty_like(x)
    for start in range(0, x.shape[1], _STRIP):
        for i in range(len(x)):
            sums, seen = out[i, start : start + _STRIP], x[i, start : start + _STRIP]
            _weigh(sums, _ZERO, weight[:, i], gradient, start)
            for n in range(len(sums)):
                sums[n] = sums[n] if seen[n] > 0 else _ZERO
    return out


@jit(inline="always")
def _weigh(
    sums: np.ndarray, bias: np.float32, weights: np.ndarray, x: np.ndarray, start: int
) -> None:
    """sums = bias + weights @ x, for the rows from `start` on."""
    first = np.uint64(start)  # an index that might be negative would not vectorise
    for n in range(len(sums)):
        sums[n] = bias
    fours = len(x) // 4 * 4  # taken together, to load and store the sums less often
    for i in range(0, fours, 4):
        a, b, c, d = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for n in range(len(sums)):
            at = first + np.uint64(n)
            sums[n] += a * x[i, at] + b * x[i + 1, at] + c * x[i + 2, at] + d * x[i + 3, at]
    for i in range(fours, len(x)):
        factor = weights[i]
        for n in range(len(sums)):
            sums[n] += factor * x[i, first + np.uint64(n)]


@_kernel
def draw(probs: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """An option for each row, as `ActionDistribution.sample` picks it."""
    target, below = uniform * probs.sum(axis=0), np.zeros_like(uniform)
    chosen = np.zeros_like(uniform)
    for option in range(len(probs) - 1):
        for n in range(len(below)):
            below[n] += probs[option, n]
            chosen[n] += np.float32(below[n] < target[n])
    return chosen


@_kernel
def loss_gradient(
    outputs: np.ndarray,
    log_probs: np.ndarray,
    probs: np.ndarray,
    batch: np.ndarray,
    clip: float,
    value_weight: float,
    entropy_weight: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient at `outputs` (the logits, then the value), and the parts of each row's loss.

    A row of `batch` is the action, its old log_prob, the advantage, the return and the weight.
    """
    options, rows = probs.shape
    gradient, parts = np.empty_like(outputs), np.empty((4, rows), np.float32)
    for n in range(rows):
        action, advantage, share = int(batch[n, 0]), batch[n, 2], batch[n, 4] / rows
        log_ratio, error = log_probs[action, n] - batch[n, 1], outputs[options, n] - batch[n, 3]
        ratio = np.float64(np.exp(log_ratio))  # as the clip is, or equal sides would round apart
        free, held = ratio * advantage, min(max(ratio, 1 - clip), 1 + clip) * advantage
        pull, entropy = free if free <= held else 0.0, 0.0
        for a in range(options):
            entropy -= probs[a, n] * log_probs[a, n]
        for a in range(options):
            spread = entropy_weight * (log_probs[a, n] + entropy)
            gradient[a, n] = share * (probs[a, n] * (pull + spread) - pull * (a == action))
        gradient[options, n] = share * 2 * value_weight * error
        parts[0, n], parts[1, n] = -min(free, held), error * error
        parts[2, n], parts[3, n] = entropy, log_ratio
    return gradient, parts
