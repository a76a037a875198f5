"""Large matrix products through oneDNN. Torch's usual library takes twice as long on AMD's CPUs."""

from typing import Any

import torch
from torch import Tensor, nn

from playfield.nets.cpu.threads import share_out, shares_of

_HAS_ONEDNN = torch.backends.mkldnn.is_available() and torch.cpu._is_avx2_supported()
_FEWEST_PRODUCTS = 4_000_000
"""For a call to be worth its overhead."""


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right`, outside autograd."""
    products = len(left) * right.numel()
    if not left.is_cpu or products < _FEWEST_PRODUCTS:
        return left @ right
    columns = right.shape[1]
    shares = shares_of(columns, least=-(-columns * _FEWEST_PRODUCTS // products))
    left, right = left.detach().contiguous(), right.detach()
    if len(shares) == 1:
        return _product(left, right)
    out = left.new_empty(len(left), columns)

    def work(_: int, share: slice) -> None:
        out[:, share] = _product(left, right[:, share])

    share_out(work, shares)
    return out


def _product(left: Tensor, right: Tensor) -> Tensor:
    if not _HAS_ONEDNN or left.dtype != torch.float32:  # torch takes bfloat16 there by itself
        return left @ right
    # It is quick only for a matrix that lies in one piece.
    weight = right.T if right.T.is_contiguous() else right.contiguous().T
    product: Tensor = torch.ops.mkldnn._linear_pointwise(left, weight, None, "none", [], "")
    return product


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        return matmul(inputs, weight.T).add_(bias)

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        by_weight = matmul(slope.T, inputs) if ctx.needs_input_grad[1] else None
        return matmul(slope, weight), by_weight, slope.sum(dim=0)


class Linear(nn.Linear):
    """While it learns on a CPU, its sums go through `matmul`."""

    def forward(self, inputs: Tensor) -> Tensor:
        is_learning = inputs.requires_grad and not torch.is_autocast_enabled("cpu")
        if is_learning and inputs.is_cpu and len(inputs) * self.weight.numel() >= _FEWEST_PRODUCTS:
            outputs: Tensor = _Linear.apply(inputs, self.weight, self.bias)
            return outputs
        return super().forward(inputs)
