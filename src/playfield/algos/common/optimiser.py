"""Muon (Jordan et al. 2024) for a network's hidden matrices, and Adam for everything else."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

from playfield.algos.common.settings import OptimSettings
from playfield.core.state import Tree
from playfield.nets.precision import quickest_precision
from playfield.nets.tensors import diverged, to_numpy

_MOMENTUM = 0.9
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_STEPS = 3
_RMSPROP_RATE = 0.05
_RMSPROP_FLOOR = 0.01 / 32**2  # the paper's 0.01 is for a loss summed over 32 steps


def newton_schulz(matrix: Tensor) -> Tensor:
    """The square Q for which Q @ matrix is roughly the nearest orthogonal matrix to a wide one.

    Newton-Schulz repeats X <- p(X X^T) X. Doing that on the small square X X^T alone needs two
    products with the wide matrix in all, not two for each step.
    """
    a, b, c = _NEWTON_SCHULZ
    gram = matrix @ matrix.T
    size = gram.trace() + 1e-20
    gram /= size
    product = None
    for left in reversed(range(_NEWTON_SCHULZ_STEPS)):
        step = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        step.diagonal().add_(a)
        product = step if product is None else step @ product
        if left:
            gram = step @ gram @ step
    assert product is not None
    return product.mul_(size.rsqrt())


class Optimiser:
    """Built on torch's Adam function, as its optimiser classes take seconds to import."""

    def __init__(self, network: Any, settings: OptimSettings, ranks: Any = None) -> None:
        """Muon gets the matrices of the network's `towers`. Gradients are averaged over `ranks`."""
        self._settings, self._ranks = settings, ranks
        hidden = [p for p in network.towers.parameters() if p.requires_grad and p.ndim >= 2]
        self._matrices = hidden if settings.optimiser == "muon" else []
        self._others = [
            p
            for p in network.parameters()
            if p.requires_grad and all(p is not matrix for matrix in self._matrices)
        ]
        device = self._others[0].device
        self._precision = quickest_precision(device) if settings.bfloat16 else torch.float32
        self._memory = {
            "momentum": [torch.zeros_like(p) for p in self._matrices],
            "mean": [torch.zeros_like(p) for p in self._others],
            "square": [torch.zeros_like(p) for p in self._others],
            "steps": [torch.zeros((), device=p.device) for p in self._others],
        }
        if settings.muon_every > 1:
            sides = [min(p.flatten(1).shape) for p in self._matrices]
            self._memory["whitener"] = [torch.zeros(side, side, device=device) for side in sides]
            self._memory["length"] = [torch.zeros((), device=device) for _ in sides]
            self._memory["age"] = [torch.zeros((), dtype=torch.int64)]

    def step(self, loss: Tensor, lr: float) -> None:
        parameters = self._matrices + self._others
        gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
        self.apply_gradients(dict(zip(parameters, gradients, strict=True)), lr)

    def apply_gradients(self, gradient_of: Mapping[Tensor, Tensor], lr: float) -> None:
        settings = self._settings
        gradients = [gradient_of[parameter] for parameter in self._matrices + self._others]
        with torch.no_grad():
            if self._ranks:
                gradients = [gradient.clone() for gradient in gradients]  # some are views
                self._ranks.average(gradients)
            norm = float(torch.nn.utils.get_total_norm(gradients))
            if not math.isfinite(norm):
                raise diverged()
            shrink = max(1.0, norm / settings.max_grad_norm)
            for i, momentum in enumerate(self._memory["momentum"]):
                momentum.mul_(_MOMENTUM).add_(gradients[i], alpha=1 / shrink)
                ahead = torch.add(gradients[i], momentum, alpha=_MOMENTUM * shrink)
                self._muon(i, ahead.flatten(1).to(self._precision), lr * settings.muon_ratio)
            if settings.muon_every > 1:
                self._memory["age"][0].add_(1).remainder_(settings.muon_every)
            rest = self._rmsprop if settings.optimiser == "rmsprop" else self._adam
            rest(gradients[len(self._matrices) :], lr, shrink)

    def _muon(self, i: int, direction: Tensor, lr: float) -> None:
        weights, kept = self._matrices[i], 1 - lr * self._settings.decay
        wide = len(direction) <= direction.shape[1]
        if self._settings.muon_every > 1:
            change, scale = self._whitened(i, direction if wide else direction.T)
            if kept != 1:
                weights.mul_(kept)
            weights.sub_((change if wide else change.T).reshape(weights.shape), alpha=lr * scale)
            return
        factors = (
            (newton_schulz(direction), direction)
            if wide
            else (direction, newton_schulz(direction.T).T)
        )
        if weights.ndim == 2 and self._precision == weights.dtype:
            weights.addmm_(*factors, beta=kept, alpha=-lr)
        else:
            weights.mul_(kept).sub_(torch.mm(*factors).view(weights.shape), alpha=lr)

    def _whitened(self, i: int, wide: Tensor) -> tuple[Tensor, float]:
        """An old whitener magnifies whatever is new, so a scale holds it to its first length."""
        square, length = self._memory["whitener"][i], self._memory["length"][i]
        if fresh := not self._memory["age"][0]:
            square.copy_(newton_schulz(wide))
        change = square.to(wide.dtype) @ wide
        if fresh:
            length.copy_(change.norm())
        return change, 1.0 if fresh else float(length / (change.norm() + 1e-20))

    def _rmsprop(self, gradients: Sequence[Tensor], lr: float, shrink: float) -> None:
        """The centred form of Mnih et al. 2015, whose floor lies under the root."""
        moments = zip(self._memory["mean"], self._memory["square"], strict=True)
        for weights, whole, (mean, square) in zip(self._others, gradients, moments, strict=True):
            gradient = whole / shrink
            mean.lerp_(gradient, _RMSPROP_RATE)
            square.lerp_(gradient.square(), _RMSPROP_RATE)
            variance = square.addcmul(mean, mean, value=-1).clamp_(min=0)
            weights.addcmul_(gradient, variance.add_(_RMSPROP_FLOOR).rsqrt_(), value=-lr)

    def _adam(self, gradients: Sequence[Tensor], lr: float, shrink: float) -> None:
        # The fused kernel walks memory in order, so each gradient must lie as its parameter does.
        alike = [
            g if g.stride() == p.stride() else torch.empty_like(p).copy_(g)
            for p, g in zip(self._others, gradients, strict=True)
        ]
        adam(
            self._others,
            alike,
            self._memory["mean"],
            self._memory["square"],
            [],
            self._memory["steps"],
            fused=True,
            grad_scale=torch.tensor(shrink, device=alike[0].device),
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=lr,
            weight_decay=0.0,
            eps=1e-5,
            maximize=False,
        )

    def _named(self) -> dict[str, Tensor]:
        return {f"{kind}.{i}": t for kind, all_ in self._memory.items() for i, t in enumerate(all_)}

    def state(self) -> Tree:
        return to_numpy(self._named())

    def restore(self, state: Tree) -> None:
        for name, tensor in self._named().items():
            tensor.copy_(torch.from_numpy(state[name]).view(tensor.shape))
