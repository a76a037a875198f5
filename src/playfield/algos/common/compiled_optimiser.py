"""`Optimiser`'s step in compiled code. For small dense layers, torch's dispatch is most of it."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.optimiser import BETAS, EPSILON, MOMENTUM, Optimiser, newton_schulz
from playfield.core.jit import kernel
from playfield.nets.cpu.llvm_gemm import LANES, Axis, add_products, compile_products
from playfield.nets.tensors import diverged

_MOMENTUM = np.float32(MOMENTUM)


class CompiledOptimiser(Optimiser):
    """Its state is `Optimiser`'s, changed in place, so either kind of step can follow the other."""

    def apply_arrays(self, gradient_of: Mapping[Tensor, np.ndarray], lr: float) -> None:
        """Gradients come as compiled layers give them, with columns of zeros for padding."""
        settings = self._settings
        if self._ranks or settings.optimiser == "rmsprop":
            exact = {p: torch.from_numpy(x[..., : p.shape[-1]]) for p, x in gradient_of.items()}
            return self.apply_gradients(exact, lr)
        gradients = [gradient_of[p] for p in self.parameters]
        norm = math.sqrt(sum(_sum_of_squares(x.reshape(-1)) for x in gradients))
        if not math.isfinite(norm):
            raise diverged()
        scale = np.float32(1 / max(1.0, norm / settings.max_grad_norm))
        for gradient, (lr_scale, state) in zip(gradients, self._arrays, strict=True):
            if isinstance(state, _MuonState):
                state.step(gradient, scale, not self._age, lr * lr_scale, settings.decay)
            else:
                _adam(gradient.reshape(-1, gradient.shape[-1]), scale, lr * lr_scale, *state)
        self._age = (self._age + 1) % settings.muon_every
        return None

    @cached_property
    def _arrays(self) -> list[tuple[float, Any]]:
        found: list[tuple[float, Any]] = []
        for group in self._groups:
            for name, parameter in group.parameters.items():
                own = {k: named[name].numpy() for k, named in self._state.items() if name in named}
                weights = np.atleast_2d(parameter.detach().numpy())
                if group.method == "muon":
                    found.append((group.lr_scale, _MuonState(weights, **own)))
                else:
                    moments = np.atleast_2d(own["mean"], own["square"])
                    found.append((group.lr_scale, (weights, *moments, own["steps"].reshape(1))))
        return found


class _MuonState:
    def __init__(
        self, weights: np.ndarray, momentum: np.ndarray, whitener: np.ndarray, length: np.ndarray
    ) -> None:
        self._weights, self._momentum, self._whitener = weights, momentum, whitener
        self._length, (rows, columns) = length.reshape(1), weights.shape
        self._is_wide, padded = rows <= columns, columns + -columns % LANES
        self._direction = np.zeros((rows, padded), np.float32)
        self._padded_whitener = np.zeros((columns, padded) * (not self._is_wide), np.float32)
        terms, left_row = (rows, rows) if self._is_wide else (columns, padded)
        summed = (Axis(terms, left=1, right=padded),)
        self._code = compile_products(summed, Axis(rows, padded, left_row), padded)

    def step(self, gradient: np.ndarray, scale: Any, fresh: bool, lr: float, decay: float) -> None:
        _nesterov(gradient, scale, self._momentum, self._direction)
        if fresh:
            direction = torch.from_numpy(self._direction[:, : self._weights.shape[1]])
            self._whitener[:] = newton_schulz(direction if self._is_wide else direction.T).numpy()
        factors = self._whitener, self._direction
        if not self._is_wide:
            self._padded_whitener[:, : len(self._whitener)] = self._whitener.T
            factors = self._direction, self._padded_whitener
        _muon(self._code, *factors, self._weights, self._length, fresh, lr, decay)


@kernel
def _sum_of_squares(values: np.ndarray) -> float:
    total = np.float32(0)
    for k in range(len(values)):
        total += values[k] * values[k]
    return float(total)


@kernel
def _nesterov(gradient: np.ndarray, scale: Any, momentum: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(momentum)):
        for k in range(momentum.shape[1]):
            clipped = gradient[row, k] * scale
            momentum[row, k] = moving = _MOMENTUM * momentum[row, k] + clipped
            out[row, k] = clipped + _MOMENTUM * moving


@kernel
def _muon(
    code: int,
    left: np.ndarray,
    right: np.ndarray,
    weights: np.ndarray,
    length: np.ndarray,
    fresh: bool,
    lr: float,
    decay: float,
) -> None:
    change = np.zeros((len(weights), right.shape[1]), np.float32)
    add_products(code, change, left, right)
    norm = np.sqrt(_sum_of_squares(change.reshape(-1)))
    if fresh:
        length[0] = norm
    rate, kept = np.float32(lr * length[0] / (norm + 1e-20)), np.float32(1 - lr * decay)
    for row in range(len(weights)):
        for k in range(weights.shape[1]):
            weights[row, k] = kept * weights[row, k] - rate * change[row, k]


@kernel
def _adam(
    gradient: np.ndarray,
    scale: Any,
    lr: float,
    weights: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    steps: np.ndarray,
) -> None:
    steps[0] += 1
    first, second = np.float32(1 - BETAS[0]), np.float32(1 - BETAS[1])
    rate = np.float32(lr / (1 - BETAS[0] ** steps[0]))
    correction = np.float32((1 - BETAS[1] ** steps[0]) ** -0.5)
    for row in range(len(weights)):
        for k in range(weights.shape[1]):
            clipped = gradient[row, k] * scale
            mean[row, k] += first * (clipped - mean[row, k])
            square[row, k] += second * (clipped * clipped - square[row, k])
            root = np.sqrt(square[row, k]) * correction + np.float32(EPSILON)
            weights[row, k] -= rate * mean[row, k] / root
