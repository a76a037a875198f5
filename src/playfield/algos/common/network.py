"""Building a learner's network on its device, and keeping it in a checkpoint."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import nn

from playfield.algos.common.settings import GradientSettings
from playfield.algos.context import Context
from playfield.core.errors import BadInputError
from playfield.core.machine import check_memory, keep_freed_memory
from playfield.core.state import Tree
from playfield.nets.base import Network
from playfield.nets.cnn import CNN, reads_pixels
from playfield.nets.precision import quickest_precision, set_precision
from playfield.nets.tensors import (
    choose_device,
    finite_weights,
    load_weights,
    load_what_fits,
    one_thread,
)
from playfield.nets.torso import OwnNetwork
from playfield.policies.actor_critic import check_own_network

AnyNetwork = TypeVar("AnyNetwork", bound=Network)

# As they are played, once stacked, being learned from, and twice more in a checkpoint.
_LIVE_ROLLOUTS = 5
_BYTES_A_STEP = 100
_BYTES_A_WEIGHT = 48
_ACTIVATIONS_AN_INPUT = 16


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """For drawing first weights. The caller's own generator is left as it was."""
    with one_thread(), torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        yield


def build_network(
    make: Callable[[OwnNetwork | None], AnyNetwork],
    settings: GradientSettings,
    context: Context,
    more_memory: Callable[[AnyNetwork], dict[str, int]] = lambda _: {},
    networks: int = 1,
) -> AnyNetwork:
    """`make` builds it around the user's own network, or None. A run that would not fit in memory
    is refused first: `more_memory` gives the learner's own bytes, by the flag behind them,
    and it has that many `networks` of about this size."""
    device, is_own = choose_device(context.device), context.network is not None
    if device.type == "mps" and any(part.dtype == float for part in context.view.parts.values()):
        raise BadInputError(
            "Apple's GPU has no float64, which this game shows. Use --device cpu, or add "
            "--game.read rounded."
        )
    keep_freed_memory()
    with seeded(context.seed), torch.device("cpu" if is_own else "meta"):
        outline = make(context.network)
    check_memory(_memory(settings, context, outline, networks) | more_memory(outline))
    with seeded(context.seed):
        network = make(context.network)
    if context.init is not None:
        load_what_fits(network, context.init)
    precision = quickest_precision(device) if settings.bfloat16 else torch.float32
    network.inputs.keeps_bytes = (
        device.type == "cpu"
        and any(isinstance(part, CNN) for part in network.modules())
        and reads_pixels(network.settings)
        # Only convolutions as large as these are quicker in torch's bfloat16.
        and (precision == torch.float32 or network.settings.network != "nature")
    )
    compiled = network.inputs.keeps_bytes
    return set_precision(network.to(device), torch.float32 if compiled else precision)


def _memory(
    settings: GradientSettings, context: Context, network: Network, count: int
) -> dict[str, int]:
    seen = sum(array.nbytes for array in context.view.start(1).values())
    row = seen + 4 * network.memory_size + 5 * context.view.actions.choices + _BYTES_A_STEP
    batch = context.copies * getattr(settings, "rollout", 1)
    weights = sum(p.numel() for p in network.parameters())
    return {
        "--game.copies or --algo.rollout": context.game_bytes + _LIVE_ROLLOUTS * batch * row,
        "--algo.minibatch": min(settings.minibatch, batch) * seen * _ACTIVATIONS_AN_INPUT,
        "--algo.hidden or the picture's size": count * weights * _BYTES_A_WEIGHT,
    }


@dataclass(frozen=True)
class Weights:
    """Any module, as a part of a checkpoint."""

    module: nn.Module

    def state(self) -> Tree:
        return finite_weights(self.module)

    def restore(self, state: Tree) -> None:
        load_weights(self.module, state)


@dataclass(frozen=True)
class NetworkState:
    """The network that learns, as a part of a checkpoint."""

    network: Network

    def state(self) -> Tree:
        origin = {"device": self.network.device.type, "own_network": self.network.is_own}
        return {**origin, "weights": finite_weights(self.network)}

    def restore(self, state: Tree) -> str | None:
        check_own_network(state["own_network"], self.network.is_own)
        load_weights(self.network, state["weights"])
        on_a_gpu = {state["device"], self.network.device.type} != {"cpu"}
        return "a GPU rounds differently each time" if on_a_gpu else None
