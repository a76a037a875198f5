"""The Policy of an actor-critic network, and what every network's Policy shares."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from playfield.core.errors import BadInputError
from playfield.core.game import Arrays
from playfield.core.policy import Decision, Sight, explore, spread
from playfield.core.settings import as_values, parse
from playfield.core.state import Tree
from playfield.games.transforms.view import View
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.precision import exact_copy
from playfield.nets.settings import NetworkSettings
from playfield.nets.tensors import finite_weights, load_weights, misfits, one_thread, to_torch
from playfield.nets.torso import OwnNetwork

Network = TypeVar("Network", bound=nn.Module)
_RECALLED = "$recalled"
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class ActorCriticPolicy:
    view: View
    network: ActorCritic
    greedy: bool
    epsilon: float = 0.0
    """The chance of a random legal action in place of the network's."""
    temperature: float = 1.0

    @classmethod
    def frozen(
        cls, view: View, network: ActorCritic, greedy: bool, temperature: float
    ) -> "ActorCriticPolicy":
        return cls(view, exact_copy(network), greedy, temperature=temperature)

    def start(self, rows: int) -> Arrays:
        return blank_memory(self.view, self.network.memory_size, rows)

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        rows, layout, legal = sight.playing, self.view.actions, sight.legal
        noise = None if self.greedy else torch.from_numpy(sight.draw(layout.width)).float()
        with torch.no_grad(), one_thread():
            outputs, value = forward_step(self.view, self.network, sight, memory)
            allowed = None if legal is None else torch.from_numpy(legal[rows])
            raw = self.network.distribution.sample(outputs, allowed, noise, self.temperature)
            probs = (
                self.network.distribution.log_probs(outputs, allowed).exp()
                if layout.choices
                else None
            )
        actions = spread(self.network.distribution.to_actions(raw.numpy()), rows)
        actions = explore(actions, sight, layout, self.epsilon)
        extras = {"value": spread(value.numpy(), rows)}
        if probs is not None:
            extras["probs"] = spread(probs.numpy(), rows)
        return Decision(self.view.to_game_action(actions, memory, rows), memory, extras)

    def state(self) -> Tree:
        network = network_state(self.network, NetworkSettings)
        rule = {"greedy": self.greedy, "temperature": self.temperature}
        return {"kind": "actor-critic", **rule, **network}

    @classmethod
    def from_state(cls, state: Tree, view: View, own: OwnNetwork | None) -> "ActorCriticPolicy":
        settings = parse(NetworkSettings, state["network"], "algo.")
        network = rebuild(lambda: ActorCritic(view, settings, own), state, own)
        temperature = float(state["temperature"])
        if not 0 < temperature < math.inf:
            raise ValueError(f"a temperature of {temperature}")
        return cls(view, network, bool(state["greedy"]), temperature=temperature)


def blank_memory(view: View, size: int, rows: int) -> Arrays:
    return view.start(rows) | {_RECALLED: np.zeros((rows, size), np.float32)}


def forward_step(view: View, network: nn.Module, sight: Sight, memory: Arrays) -> list[Tensor]:
    """A network's outputs for the rows that are playing. Their memory moves on."""
    rows = sight.playing
    seen = view.observe(sight.obs, sight.reward, rows, sight.fresh, memory)
    *outputs, recalled = network.forward(
        to_torch({name: part[rows] for name, part in seen.items()}, _CPU),
        torch.from_numpy(memory[_RECALLED][rows]),
        torch.from_numpy(sight.fresh[None, rows]),
    )
    memory[_RECALLED][rows] = recalled.numpy()
    return list(outputs)


def network_state(network: Any, shape: Any) -> Tree:
    """`shape` is the class of those settings that the network is built from."""
    values = as_values(network.settings)
    return {
        "network": {field.name: values[field.name] for field in fields(shape)},
        "own_network": network.is_own,
        "weights": finite_weights(network),
    }


def rebuild(make: Callable[[], Network], state: Tree, own: OwnNetwork | None) -> Network:
    """The inverse of `network_state`."""
    check_own_network(state["own_network"], own is not None)
    weights = state["weights"]
    # The meta device allocates nothing, so a file's sizes are checked before they cost memory.
    with torch.random.fork_rng([]), torch.device("meta" if own is None else "cpu"):
        outline = make()
    if wrong := misfits(outline, weights):
        raise ValueError(f"its weights do not fit the network: {', '.join(wrong)}")
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise ValueError("its weights are not finite")
    with torch.random.fork_rng([]), one_thread():
        network = make()
    load_weights(network, weights)
    return network


def check_own_network(stored: bool, given: bool) -> None:
    if stored and not given:
        raise BadInputError(
            "This was trained with a network of your own. Open it in Python and pass the same "
            "network=... again."
        )
    if given and not stored:
        raise BadInputError("This was trained with a built-in network. Leave out network=.")
