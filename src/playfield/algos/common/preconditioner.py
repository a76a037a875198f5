"""Gradients for the first dense layer, as if its inputs were uncorrelated.

What convolutions report is mostly the same from one picture to the next. The plain gradient points
along those few loud directions, and the quiet ones, such as where the ball is, are learned late.
This is the input half of K-FAC (Martens and Grosse 2015).
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from playfield.core.state import Tree
from playfield.nets.base import Network
from playfield.nets.cpu.matmul import matmul
from playfield.nets.precision import quickest_precision
from playfield.nets.tensors import to_numpy

# Time grows with the square of a layer's inputs, and inverting with their cube.
_MOST_INPUTS = 4096
_SAMPLE_EVERY, _SAMPLE_WEIGHT = 8, 0.1
_INVERT_EVERY, _EARLY_INVERSIONS = 128, (8, 32, 64)


class Backward(NamedTuple):
    slopes: dict[Tensor, Tensor]
    """Each parameter's gradient. A preconditioned layer has that of its outputs instead."""
    inputs: list[Tensor]
    """Of those layers."""


class Preconditioner:
    def __init__(self, network: Network, wanted: bool, bfloat16: bool = False) -> None:
        """Unless `wanted`, its gradients are the plain ones and it has no state."""
        self._parameters: list[Tensor] = [p for p in network.parameters() if p.requires_grad]
        bodies: list[Any] = (
            [torso.body for torso in network.towers] if wanted and not network.is_own else []
        )
        firsts = (body.dense[0] for body in bodies)
        self._layers: list[nn.Linear] = [f for f in firsts if f.in_features <= _MOST_INPUTS]
        shapes = [(layer.weight, (layer.in_features,) * 2) for layer in self._layers]
        self._moments = [weight.new_zeros(shape) for weight, shape in shapes]
        self._inverses = [weight.new_zeros(shape) for weight, shape in shapes]
        self._precision = quickest_precision(network.device) if bfloat16 else torch.float32
        self._round_inverses()
        self._steps = torch.zeros((), dtype=torch.int64)
        self._seen: dict[nn.Module, list[tuple[Tensor, Tensor]]] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Losses must be computed inside this. Hooks that stayed would be copied into agents."""

        def keep(layer: nn.Module, given: tuple[Tensor], output: Tensor) -> None:
            self._seen.setdefault(layer, []).append((given[0].detach().float(), output))

        with ExitStack() as hooks:
            for layer in self._layers:
                hooks.enter_context(layer.register_forward_hook(keep))
                layer.weight.requires_grad_(False)  # its plain gradient would go unused
                hooks.callback(layer.weight.requires_grad_, True)
            yield

    def backward(self, loss: Tensor) -> Backward:
        seen = {layer.weight: self._seen.pop(layer) for layer in self._layers}
        asked = [p for p in self._parameters if p not in seen]
        asked += [output for passes in seen.values() for _, output in passes]
        slopes = torch.autograd.grad(loss, asked, materialize_grads=True)
        found = dict(zip(asked, slopes, strict=True))
        for weight, passes in seen.items():
            found[weight] = torch.cat([found.pop(output) for _, output in passes])
        return Backward(found, [torch.cat([given for given, _ in own]) for own in seen.values()])

    def gradients(self, backward: Backward) -> dict[Tensor, Tensor]:
        found = dict(backward.slopes)
        for i, (layer, inputs) in enumerate(zip(self._layers, backward.inputs, strict=True)):
            weight = layer.weight
            self._observe(inputs, self._moments[i], self._inverses[i])
            # A minibatch has fewer rows than the gradient has, so this is the cheaper side.
            evened = matmul(inputs.to(self._precision), self._rounded[i])
            slope = found[weight].float() * (inputs.norm() / (evened.float().norm() + 1e-20))
            found[weight] = matmul(slope.to(self._precision).T, evened).float()
        self._steps += 1
        return found

    def _observe(self, inputs: Tensor, moments: Tensor, inverse: Tensor) -> None:
        step = int(self._steps)
        if step % _SAMPLE_EVERY == 0:
            weight = _SAMPLE_WEIGHT if step else 1.0
            moments.lerp_(matmul(inputs.T / len(inputs), inputs), weight)
        if step % _INVERT_EVERY == 0 or step in _EARLY_INVERSIONS:
            # Damped by the mean eigenvalue, so that quieter directions are all treated alike.
            damped = moments / (moments.diagonal().mean() + 1e-20)
            damped.diagonal().add_(1)
            # Unchecked, as the optimiser reports gradients that are not finite.
            inverse.copy_(torch.cholesky_inverse(torch.linalg.cholesky_ex(damped).L))
            self._round_inverses()

    def _round_inverses(self) -> None:
        self._rounded = [inverse.to(self._precision) for inverse in self._inverses]

    def _named(self) -> dict[str, Tensor]:
        kinds = {"moments": self._moments, "inverse": self._inverses}
        named = {f"{kind}.{i}": t for kind, all_ in kinds.items() for i, t in enumerate(all_)}
        return named | {"steps": self._steps} if named else {}

    def state(self) -> Tree:
        return to_numpy(self._named())

    def restore(self, state: Tree) -> None:
        for name, tensor in self._named().items():
            tensor.copy_(torch.from_numpy(state[name]).view(tensor.shape))
        self._round_inverses()
