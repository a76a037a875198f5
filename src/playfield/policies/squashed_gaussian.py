"""The Policy that SAC learns."""

from dataclasses import dataclass

import torch

from playfield.core.game import Arrays
from playfield.core.policy import Decision, Sight, explore, spread
from playfield.core.settings import parse
from playfield.core.state import Tree
from playfield.games.transforms.view import View
from playfield.nets.distribution import standard_normal
from playfield.nets.settings import TorsoSettings
from playfield.nets.squashed_gaussian import SquashedGaussian, sample
from playfield.nets.tensors import one_thread
from playfield.nets.torso import OwnNetwork
from playfield.policies.actor_critic import blank_memory, forward_step, network_state, rebuild


@dataclass(frozen=True)
class SquashedGaussianPolicy:
    view: View
    network: SquashedGaussian
    greedy: bool = True
    epsilon: float = 0.0

    def start(self, rows: int) -> Arrays:
        return blank_memory(self.view, self.network.memory_size, rows)

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        rows, layout, noise = sight.playing, self.view.actions, None
        if not self.greedy:
            noise = standard_normal(torch.from_numpy(sight.draw(layout.width)).float())
        with torch.no_grad(), one_thread():
            (outputs,) = forward_step(self.view, self.network, sight, memory)
            actions = spread(self.network.to_actions(sample(outputs, noise).numpy()), rows)
        actions = explore(actions, sight, layout, self.epsilon)
        return Decision(self.view.to_game_action(actions, memory, rows), memory)

    def state(self) -> Tree:
        network = network_state(self.network, TorsoSettings)
        return {"kind": "squashed-gaussian", "greedy": self.greedy, **network}

    @classmethod
    def from_state(
        cls, state: Tree, view: View, own: OwnNetwork | None
    ) -> "SquashedGaussianPolicy":
        if not view.actions.is_bounded_box:
            raise ValueError("its actions are not bounded and continuous")
        settings = parse(TorsoSettings, state["network"], "algo.")
        network = rebuild(lambda: SquashedGaussian(view, settings, own), state, own)
        return cls(view, network, bool(state["greedy"]))
