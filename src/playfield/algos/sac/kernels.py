"""The parts of SAC's losses, with their gradients worked out by hand."""

from typing import Any

import numpy as np

from playfield.core.jit import jit, kernel
from playfield.nets.squashed_gaussian import (
    HALF_LOG_TWO_PI,
    LEAST_LOG_STD,
    LOG_STD_SPAN,
    SPREAD_OFFSET,
)


@jit(inline="always")
def _log_std(spread: Any) -> tuple[Any, Any]:
    """With its derivative."""
    share = 1 / (1 + np.exp(np.float32(-spread - SPREAD_OFFSET)))
    return LEAST_LOG_STD + LOG_STD_SPAN * share, LOG_STD_SPAN * share * (1 - share)


@kernel
def sample_with_log_prob(outputs: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As its namesake in `nets/squashed_gaussian.py`. `outputs` may be padded."""
    rows, width = noise.shape
    action, log_prob = np.empty((rows, width), np.float32), np.zeros(rows, np.float32)
    for n in range(rows):
        for k in range(width):
            log_std, _ = _log_std(outputs[n, width + k])
            drawn = outputs[n, k] + np.exp(np.float32(log_std)) * noise[n, k]
            small = np.exp(np.float32(-2 * abs(drawn)))
            action[n, k] = np.copysign((1 - small) / (1 + small), drawn)
            squashing = np.log(np.float32(2 / (1 + small))) - abs(drawn)
            log_prob[n] -= log_std + 2 * squashing + 0.5 * noise[n, k] ** 2 + HALF_LOG_TWO_PI
    return action, log_prob


@kernel
def through_sample(
    outputs: np.ndarray, noise: np.ndarray, action: np.ndarray, by_action: np.ndarray, alpha: float
) -> np.ndarray:
    """The gradient at `outputs`, from that at the actions and from alpha * the mean log_prob."""
    (rows, width), slope = noise.shape, np.zeros_like(outputs)
    for n in range(rows):
        for k in range(width):
            (log_std, steepness), a = _log_std(outputs[n, width + k]), action[n, k]
            slope[n, k] = by_drawn = by_action[n, k] * (1 - a * a) + 2 * a * alpha / rows
            by_log_std = by_drawn * np.exp(np.float32(log_std)) * noise[n, k] - alpha / rows
            slope[n, width + k] = by_log_std * steepness
    return slope


@jit(inline="always")
def _lowest(probs: np.ndarray, n: int, support: np.ndarray) -> tuple[int, Any]:
    """The critic with the lowest mean for row n, and that mean."""
    found, least = 0, np.float32(np.inf)
    for critic in range(len(probs)):
        mean = np.float32(0)
        for atom in range(len(support)):
            mean += probs[critic, n, atom] * support[atom]
        if mean < least:
            found, least = critic, mean
    return found, least


@kernel
def cross_entropy(
    probs: np.ndarray,
    future: np.ndarray,
    support: np.ndarray,
    reward: np.ndarray,
    discount: np.ndarray,
) -> float:
    """Turns `probs` [critics, n, atoms] into the gradient at their logits. The loss that it gives
    is estimated from the first few rows, as logarithms are slow."""
    critics, rows, atoms = probs.shape
    wanted, loss, sampled = np.empty(atoms, np.float32), 0.0, min(rows, 16)
    per_atom = (atoms - 1) / (support[-1] - support[0])
    for n in range(rows):
        lowest, _ = _lowest(future, n, support)
        wanted[:] = 0
        first = (reward[n] + (discount[n] - 1) * support[0]) * per_atom
        for atom in range(atoms):
            position = first + discount[n] * atom
            position = min(position, atoms - 1) if position > 0 else 0  # as NaN is no index
            lower = min(int(position), atoms - 2)
            upper_share = future[lowest, n, atom] * (position - lower)
            wanted[np.uint64(lower)] += future[lowest, n, atom] - upper_share
            wanted[np.uint64(lower + 1)] += upper_share
        for critic in range(critics):
            for atom in range(atoms if n < sampled else 0):
                loss -= wanted[atom] * np.log(probs[critic, n, atom] + np.float32(1e-30))
            for atom in range(atoms):
                probs[critic, n, atom] = (probs[critic, n, atom] - wanted[atom]) / np.float32(rows)
    return loss / sampled


@kernel
def lowest_value(probs: np.ndarray, support: np.ndarray) -> float:
    """The mean over the rows. Turns `probs` into the gradient of its negative at their logits."""
    (critics, rows, atoms), total = probs.shape, 0.0
    for n in range(rows):
        lowest, value = _lowest(probs, n, support)
        total += value
        for critic in range(critics):
            share = np.float32((critic == lowest) / rows)
            for atom in range(atoms):
                probs[critic, n, atom] *= (value - support[atom]) * share
    return float(total / rows)
