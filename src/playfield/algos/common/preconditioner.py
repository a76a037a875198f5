"""Gradients for the first dense layer, as if its inputs were uncorrelated.

What convolutions report is mostly the same from one picture to the next. The plain gradient points
along those few loud directions, and the quiet ones, such as where the ball is, are learned late.
This is the input half of K-FAC (Martens and Grosse 2015). Its damping leaves all but the loudest
directions alone, so only those are tracked, by subspace iteration.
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

RANK = 64
_MOST_INPUTS = 4096
"""Wider layers get the plain gradient. Their checkpoints hold no state for anything else."""
_SAMPLE_EVERY, _SAMPLE_WEIGHT = 8, 0.1
_REFRESH_EVERY, _EARLY_REFRESHES = 64, (8, 16, 32)


class Backward(NamedTuple):
    slopes: dict[Tensor, Tensor]
    """Each parameter's gradient. A preconditioned layer has that of its outputs instead."""
    inputs: list[Tensor]
    """Of those layers."""


class _LowRankInverse:
    """Of I + M / (M's mean eigenvalue), where M is the second moment of a layer's inputs."""

    def __init__(self, weight: Tensor) -> None:
        shape = weight.shape[1], min(RANK, weight.shape[1])
        self.basis = weight.new_zeros(shape)
        """M's leading eigenvectors, as of the last refresh."""
        self.sketch = weight.new_zeros(shape)
        """A running estimate of M @ basis."""
        self.damping = weight.new_zeros(())
        self.shrinkage = weight.new_zeros(shape[1])
        """The share of each eigenvector that the inverse takes away."""

    def observe(self, inputs: Tensor, step: int) -> None:
        if not step:
            rows = nn.functional.pad(inputs, (0, 0, 0, max(0, RANK - len(inputs))))
            self.basis.copy_(_svd(rows.T)[0][:, :RANK])
        if step % _SAMPLE_EVERY == 0:
            weight = _SAMPLE_WEIGHT if step else 1.0
            self.sketch.lerp_(matmul(inputs.T, matmul(inputs, self.basis) / len(inputs)), weight)
            self.damping.lerp_(inputs.square().mean(), weight)
        if step % _REFRESH_EVERY == 0 or step in _EARLY_REFRESHES:
            vectors, values = _svd(self.sketch)
            self.basis.copy_(vectors)
            self.sketch.copy_(vectors * values)
            self.shrinkage.copy_(values / (values + self.damping + 1e-20))

    def applied_to(self, inputs: Tensor) -> Tensor:
        return inputs - matmul(matmul(inputs, self.basis).mul_(self.shrinkage), self.basis.T)


def _svd(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """On the CPU, as it is small. The optimiser reports any values that are not finite."""
    vectors, values, _ = torch.linalg.svd(matrix.cpu().nan_to_num(0, 0, 0), full_matrices=False)
    return vectors.to(matrix.device), values.to(matrix.device)


class Preconditioner:
    def __init__(self, network: Network, wanted: bool, bfloat16: bool = False) -> None:
        """Unless `wanted`, its gradients are the plain ones and it has no state."""
        self._parameters: list[Tensor] = [p for p in network.parameters() if p.requires_grad]
        bodies: list[Any] = (
            [torso.body for torso in network.towers] if wanted and not network.is_own else []
        )
        firsts = (body.dense[0] for body in bodies)
        self._layers: list[nn.Linear] = [f for f in firsts if f.in_features <= _MOST_INPUTS]
        self._inverses = [_LowRankInverse(layer.weight) for layer in self._layers]
        self._precision = quickest_precision(network.device) if bfloat16 else torch.float32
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
        for layer, inverse, inputs in zip(
            self._layers, self._inverses, backward.inputs, strict=True
        ):
            inverse.observe(inputs, int(self._steps))
            # A minibatch has fewer rows than the gradient has, so this is the cheaper side.
            evened = inverse.applied_to(inputs)
            slope = found[layer.weight].float() * (inputs.norm() / (evened.norm() + 1e-20))
            factors = slope.to(self._precision).T, evened.to(self._precision)
            found[layer.weight] = matmul(*factors).float()
        self._steps += 1
        return found

    def _named(self) -> dict[str, Tensor]:
        named = {
            f"{kind}.{i}": tensor
            for i, inverse in enumerate(self._inverses)
            for kind, tensor in vars(inverse).items()
        }
        return named | {"steps": self._steps} if named else {}

    def state(self) -> Tree:
        return to_numpy(self._named())

    def restore(self, state: Tree) -> None:
        for name, tensor in self._named().items():
            tensor.copy_(torch.from_numpy(state[name]).view(tensor.shape))
