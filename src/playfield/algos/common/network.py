"""Building a learner's network on its device, and keeping it in a checkpoint."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import nn

from playfield.algos.common.settings import OptimSettings
from playfield.algos.context import Context
from playfield.core.errors import BadInputError
from playfield.core.machine import check_memory, keep_freed_memory
from playfield.core.state import Tree
from playfield.nets.base import Network
from playfield.nets.cnn import reads_pixels, use_compiled_layers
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


def build_network(
    make: Callable[[OwnNetwork | None], AnyNetwork],
    settings: OptimSettings,
    context: Context,
    more_memory: Callable[[AnyNetwork], dict[str, int]] = lambda _: {},
) -> AnyNetwork:
    """`make` builds it around the user's own network, or None. A run that would not fit in memory
    is refused first: `more_memory` gives the learner's own bytes, by the flag behind them."""
    device, is_own = choose_device(context.device), context.network is not None
    if device.type == "mps" and any(part.dtype == float for part in context.view.parts.values()):
        raise BadInputError(
            "Apple's GPU has no float64, which this game shows. Use --device cpu, or add "
            "--game.read rounded."
        )
    keep_freed_memory()
    with one_thread(), torch.random.fork_rng([]):
        with torch.device("cpu" if is_own else "meta"):
            outline = make(context.network)
        check_memory(_memory(settings, context, outline) | more_memory(outline))
        torch.default_generator.manual_seed(context.seed)
        network = make(context.network)
    if context.init is not None:
        load_what_fits(network, context.init)
    precision = quickest_precision(device) if settings.bfloat16 else torch.float32
    set_precision(network.to(device), precision)
    plain = (device.type, precision) == ("cpu", torch.float32) and not is_own
    if plain and reads_pixels(network.settings):
        use_compiled_layers(network, context.threads)
    return network


def _memory(settings: OptimSettings, context: Context, network: Network) -> dict[str, int]:
    seen = sum(array.nbytes for array in context.view.start(1).values())
    row = seen + 4 * network.memory_size + 5 * context.view.actions.choices + _BYTES_A_STEP
    batch, weights = context.copies * settings.rollout, sum(p.numel() for p in network.parameters())
    return {
        "--game.copies or --algo.rollout": context.game_bytes + _LIVE_ROLLOUTS * batch * row,
        "--algo.minibatch": min(settings.minibatch, batch) * seen * _ACTIVATIONS_AN_INPUT,
        "--algo.hidden or the picture's size": weights * _BYTES_A_WEIGHT,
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
