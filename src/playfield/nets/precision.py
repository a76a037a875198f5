"""Learning in bfloat16, which some CPUs multiply four times as fast as float32.

Weights, their updates, the heads and every saved agent stay float32.
"""

import copy
from typing import Any, TypeVar, cast

import torch
from torch import nn

Network = TypeVar("Network", bound=nn.Module)


class MixedPrecisionModule(nn.Module):
    """A part of a network that can do its sums in either precision."""

    precision = torch.float32


def quickest_precision(device: torch.device) -> torch.dtype:
    """Where the hardware lacks bfloat16, torch imitates it many times more slowly."""
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def set_precision(network: Network, precision: torch.dtype) -> Network:
    for part in network.modules():
        if isinstance(part, MixedPrecisionModule):
            part.precision = precision
    return network


def exact_copy(network: Network) -> Network:
    """On the CPU and in float32, as it would load from a file."""
    exact: Any = set_precision(copy.deepcopy(network).cpu(), torch.float32)
    exact.inputs.keeps_bytes = False
    return cast(Network, exact)
