"""Muon (Jordan et al. 2024) for a network's hidden matrices, and Adam for everything else."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from playfield.algos.common.cuda_graphs import Graphed
from playfield.algos.common.settings import GradientSettings
from playfield.algos.context import Ranks
from playfield.core.state import Tree
from playfield.nets.cpu.matmul import matmul
from playfield.nets.precision import quickest_precision
from playfield.nets.tensors import diverged, to_numpy
from playfield.nets.tuples import TupleTable

Named = Mapping[str, Tensor]
Gradients = Mapping[Tensor, Tensor]

MOMENTUM = 0.9
BETAS, EPSILON = (0.9, 0.999), 1e-5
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
    gram = matmul(matrix, matrix.T)
    size = gram.diagonal().sum() + 1e-20  # torch 2.11 has no trace in bfloat16
    gram /= size
    product = None
    for left in reversed(range(_NEWTON_SCHULZ_STEPS)):
        step = matmul(gram, gram).mul_(c).add_(gram, alpha=b)
        step.diagonal().add_(a)
        product = step if product is None else matmul(step, product)
        if left:
            gram = matmul(matmul(step, gram), step)
    assert product is not None
    return product.mul_(size.rsqrt())


@dataclass(frozen=True)
class ParameterGroup:
    parameters: dict[str, Tensor]
    method: Literal["muon", "adam", "rmsprop"]
    lr_scale: float = 1.0


def parameter_groups(network: nn.Module, settings: GradientSettings) -> list[ParameterGroup]:
    """With Muon, it gets the matrices of the torsos, and Adam all else, such as lookup tables."""
    learned: dict[str, Tensor] = {n: p for n, p in network.named_parameters() if p.requires_grad}
    if settings.optimiser != "muon":
        return [ParameterGroup(learned, settings.optimiser)]
    tables = {part.table for part in network.modules() if isinstance(part, TupleTable)}
    hidden = {
        name: p
        for name, p in learned.items()
        if name.startswith("towers.") and p.ndim >= 2 and p not in tables
    }
    rest = {name: p for name, p in learned.items() if name not in hidden}
    return [ParameterGroup(hidden, "muon", settings.muon_ratio), ParameterGroup(rest, "adam")]


class Optimiser:
    """Built on torch's Adam function, as its optimiser classes take seconds to import."""

    def __init__(
        self,
        groups: Sequence[ParameterGroup],
        settings: GradientSettings,
        ranks: Ranks | None = None,
    ) -> None:
        """All groups are clipped by their joint norm. Gradients are averaged over `ranks`."""
        self._groups, self._settings, self._ranks = groups, settings, ranks
        self.parameters = [p for group in groups for p in group.parameters.values()]
        device = self.parameters[0].device
        self._precision = quickest_precision(device) if settings.bfloat16 else torch.float32
        self._state: dict[str, dict[str, Tensor]] = defaultdict(dict)
        """By kind, then by the parameter's name."""
        for group in groups:
            for name, p in group.parameters.items():
                for kind, zeros in _blank_state(p, group.method).items():
                    self._state[kind][name] = zeros
        self._age = 0
        """Gradient steps since Muon last ran Newton-Schulz."""
        self._lr, self._graphed_step = torch.zeros((), device=device), Graphed(self._step, device)

    @classmethod
    def of(cls, network: nn.Module, settings: GradientSettings, ranks: Ranks | None = None) -> Self:
        return cls(parameter_groups(network, settings), settings, ranks)

    def step(self, loss: Tensor, lr: float) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        self.apply_gradients(dict(zip(self.parameters, gradients, strict=True)), lr)

    @torch.no_grad()
    def apply_gradients(self, gradient_of: Mapping[Tensor, Tensor], lr: float) -> None:
        if self._ranks:
            gradient_of = {p: gradient_of[p].clone() for p in self.parameters}  # some are views
            self._ranks.average(list(gradient_of.values()))
        self._lr.fill_(lr)
        self._graphed_step([gradient_of[p] for p in self.parameters], not self._age)
        self._age = (self._age + 1) % self._settings.muon_every

    def _step(self, gradients: list[Tensor], fresh: bool) -> None:
        """If `fresh`, Muon runs Newton-Schulz."""
        gradient_of = dict(zip(self.parameters, gradients, strict=True))
        norm = torch.nn.utils.get_total_norm(gradients)
        # To look would make a GPU wait. There, the next action or save finds the weights spoilt.
        if norm.is_cpu and not math.isfinite(norm):
            raise diverged()
        clip_scale = norm.div_(self._settings.max_grad_norm).clamp_(min=1)
        for group in self._groups:
            given = group.parameters, gradient_of, self._lr * group.lr_scale, clip_scale
            if group.method == "muon":
                self._muon(*given, fresh)
            elif group.method == "adam":
                self._adam(*given)
            else:
                self._rmsprop(*given)

    def _muon(
        self, named: Named, gradient_of: Gradients, lr: Tensor, clip_scale: Tensor, fresh: bool
    ) -> None:
        for name, weights in named.items():
            gradient, momentum = gradient_of[weights], self._state["momentum"][name]
            clipped = gradient / clip_scale
            torch.add(clipped, momentum, alpha=MOMENTUM, out=momentum)
            nesterov = clipped.add_(momentum, alpha=MOMENTUM)
            direction = nesterov.flatten(1).to(self._precision)
            wide = len(direction) <= direction.shape[1]
            change = self._orthogonalised(name, direction if wide else direction.T, fresh)
            if self._settings.decay:
                weights.mul_(1 - lr * self._settings.decay)
            weights.addcmul_((change if wide else change.T).reshape(weights.shape), lr, value=-1)

    def _orthogonalised(self, name: str, wide: Tensor, fresh: bool) -> Tensor:
        """An old factor magnifies whatever is new, so a scale holds it to its first length."""
        square, length = self._state["whitener"][name], self._state["length"][name]
        if fresh:
            square.copy_(newton_schulz(wide))
        change = matmul(square.to(wide.dtype), wide).float()
        if fresh:
            length.copy_(change.norm())
        return change if fresh else change.mul_(length / (change.norm() + 1e-20))

    def _rmsprop(
        self, named: Named, gradient_of: Gradients, lr: Tensor, clip_scale: Tensor
    ) -> None:
        """The centred form of Mnih et al. 2015, whose floor lies under the root."""
        for name, weights in named.items():
            mean, square = self._state["mean"][name], self._state["square"][name]
            gradient = gradient_of[weights] / clip_scale
            mean.lerp_(gradient, _RMSPROP_RATE)
            square.lerp_(gradient.square(), _RMSPROP_RATE)
            variance = square.addcmul(mean, mean, value=-1).clamp_(min=0)
            weights.addcmul_(gradient, variance.add_(_RMSPROP_FLOOR).rsqrt_().mul_(lr), value=-1)

    def _adam(self, named: Named, gradient_of: Gradients, lr: Tensor, clip_scale: Tensor) -> None:
        # The fused kernel walks memory in order, so each gradient must lie as its parameter does.
        alike = [
            g if (g := gradient_of[p]).stride() == p.stride() else torch.empty_like(p).copy_(g)
            for p in named.values()
        ]
        mean, square, steps = (
            [self._state[kind][name] for name in named] for kind in ("mean", "square", "steps")
        )
        adam(
            list(named.values()),
            alike,
            mean,
            square,
            [],
            steps,
            fused=True,
            grad_scale=clip_scale,
            amsgrad=False,
            beta1=BETAS[0],
            beta2=BETAS[1],
            lr=lr,
            weight_decay=0.0,
            eps=EPSILON,
            maximize=False,
        )

    def state(self) -> Tree:
        return {"age": self._age} | {kind: to_numpy(named) for kind, named in self._state.items()}

    def restore(self, state: Tree) -> None:
        self._age = int(state["age"])
        for kind, named in self._state.items():
            saved = state[kind]
            if isinstance(saved, list):  # a migrated checkpoint knows only their order
                saved = dict(zip(named, saved or to_numpy(named).values(), strict=True))
            for name, tensor in named.items():
                tensor.copy_(torch.from_numpy(saved[name]).view(tensor.shape))


def _blank_state(parameter: Tensor, method: str) -> dict[str, Tensor]:
    number = parameter.new_zeros(())
    if method != "muon":
        mean, square = torch.zeros_like(parameter), torch.zeros_like(parameter)
        return {"mean": mean, "square": square, "steps": number}
    side = min(parameter.flatten(1).shape)
    factor = parameter.new_zeros(side, side)
    return {"momentum": torch.zeros_like(parameter), "whitener": factor, "length": number}
