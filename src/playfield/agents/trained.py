"""A trained network with its view: the Policy in an agent file."""

import copy
from dataclasses import dataclass, fields

import numpy as np
import torch

from playfield.agents.actor_critic import ActorCritic
from playfield.agents.settings import NetworkSettings
from playfield.agents.tensors import finite_weights, load_weights, misfits, one_thread, to_torch
from playfield.agents.towers import OwnNetwork
from playfield.core.errors import BadInputError
from playfield.core.game import Arrays
from playfield.core.policy import Decision, Sight
from playfield.core.settings import as_values, parse
from playfield.core.state import Tree
from playfield.games.transforms.view import View

_KIND = "actor-critic"
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class _Memory:
    view: Arrays
    network: torch.Tensor


@dataclass(frozen=True)
class NetworkPolicy:
    view: View
    network: ActorCritic
    greedy: bool
    epsilon: float = 0.0
    """The chance of a random legal action in place of the network's."""

    @classmethod
    def frozen(cls, view: View, network: ActorCritic, greedy: bool) -> "NetworkPolicy":
        return cls(view, copy.deepcopy(network).cpu(), greedy)

    def start(self, rows: int) -> _Memory:
        return _Memory(self.view.start(rows), torch.zeros(rows, self.network.memory_size))

    def act(self, sight: Sight, memory: _Memory) -> Decision:
        rows, layout = sight.playing, self.view.actions
        seen = self.view.see(sight.obs, sight.reward, rows, sight.fresh, memory.view)
        legal = None if sight.legal is None else torch.from_numpy(sight.legal[rows])
        noise = None if self.greedy else sight.random.uniform(layout.width, rows)[rows]
        with torch.no_grad(), one_thread():
            outputs, value, memory.network[rows] = self.network(
                to_torch({name: part[rows] for name, part in seen.items()}, _CPU),
                memory.network[rows],
                torch.from_numpy(sight.fresh[None, rows]),
            )
            uniform = None if noise is None else torch.from_numpy(noise).float()
            raw = self.network.distribution.draw(outputs, legal, uniform)
        actions, values = np.zeros((len(rows), layout.width), layout.dtype), np.zeros(len(rows))
        actions[rows], values[rows] = (
            self.network.distribution.to_actions(raw.numpy()),
            value.numpy(),
        )
        if self.epsilon:
            exploring = sight.random.uniform(1, rows) < self.epsilon
            actions = np.where(exploring, layout.random(sight.random, sight.legal, rows), actions)
        return Decision(self.view.press(actions, memory.view), memory, {"value": values})

    def state(self) -> Tree:
        values = as_values(self.network.settings)
        return {
            "kind": _KIND,
            "network": {field.name: values[field.name] for field in fields(NetworkSettings)},
            "own_network": self.network.is_own,
            "greedy": self.greedy,
            "weights": finite_weights(self.network),
        }

    @classmethod
    def from_state(cls, state: Tree, view: View, own: OwnNetwork | None) -> "NetworkPolicy":
        if state["kind"] != _KIND:
            raise ValueError(f"it holds a policy of the unknown kind {state['kind']!r}")
        check_own_network(state["own_network"], own is not None)
        settings, weights = parse(NetworkSettings, state["network"], "algo."), state["weights"]
        # The meta device allocates nothing, so a file's sizes are checked before they cost memory.
        with torch.random.fork_rng([]), torch.device("meta" if own is None else "cpu"):
            outline = ActorCritic(view, settings, own)
        if wrong := misfits(outline, weights):
            raise ValueError(f"its weights do not fit the network: {', '.join(wrong)}")
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise ValueError("its weights are not finite")
        with torch.random.fork_rng([]), one_thread():
            network = ActorCritic(view, settings, own)
        load_weights(network, weights)
        return cls(view, network, bool(state["greedy"]))


def check_own_network(stored: bool, given: bool) -> None:
    if stored and not given:
        raise BadInputError(
            "This was trained with a network of your own. Open it in Python and pass the same "
            "network=... again."
        )
    if given and not stored:
        raise BadInputError("This was trained with a built-in network. Leave out network=.")
