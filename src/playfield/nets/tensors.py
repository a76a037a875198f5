"""Between NumPy, which games and files use, and torch."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from playfield.core.errors import BadInputError, RunError
from playfield.core.game import Arrays

log = logging.getLogger("playfield")


def choose_device(name: str) -> torch.device:
    """Under torchrun, each rank of a machine takes a card of its own."""
    if not torch.get_device_module(name).is_available():
        raise BadInputError(
            f"PyTorch finds no {name} device. Use --device cpu, or install a build with {name}."
        )
    rank = int(os.environ.get("LOCAL_RANK", 0))
    device = torch.device(f"cuda:{rank % torch.cuda.device_count()}" if name == "cuda" else name)
    try:
        float(torch.ones(1, device=device).add(1))
    except RuntimeError as error:  # a card that is too old or too new for this build
        raise BadInputError(
            f"PyTorch cannot run on {device}: {str(error).splitlines()[0]} Use --device cpu."
        ) from None
    return device


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    if before == count:  # setting it empties torch's cache of convolution kernels
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def one_thread() -> AbstractContextManager[None]:
    """For small operations, as idle torch threads spin on cores that games need."""
    return using_threads(1)


def to_torch(arrays: Mapping[str, np.ndarray], device: torch.device) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


def to_numpy(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def diverged() -> RunError:
    return RunError(
        "Learning diverged: the network's numbers are no longer finite, so they were not saved. "
        "Start again with a lower --algo.lr, or scale huge rewards with --game.reward-scale."
    )


def finite_weights(network: nn.Module) -> Arrays:
    weights = to_numpy(network.state_dict())
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise diverged()
    return weights


def load_weights(network: nn.Module, weights: Arrays) -> None:
    network.load_state_dict(to_torch(weights, torch.device("cpu")))


def misfits(network: nn.Module, weights: Arrays) -> list[str]:
    """The names that only one side has, or that have different shapes."""
    ours = {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}
    theirs = {name: array.shape for name, array in weights.items()}
    return [name for name in ours | theirs if ours.get(name) != theirs.get(name)]


def load_what_fits(network: nn.Module, weights: Arrays) -> None:
    left_out = misfits(network, weights)
    fitting = {name: array for name, array in weights.items() if name not in left_out}
    if not any(array.ndim >= 2 for array in fitting.values()):
        raise BadInputError(
            "None of the --init agent's layers fit this network. Use the same game settings and "
            "network as it did (its run's config.toml, with --config), or leave out --init."
        )
    load_weights(network, to_numpy(network.state_dict()) | fitting)
    if left_out:
        log.warning(
            "These weights of --init did not fit, and start afresh: %s.", ", ".join(left_out)
        )
