"""The Policy that AlphaZero learns: a network, and a search that it guides."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import torch

from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.core.game import Arrays, Game
from playfield.core.policy import Decision, Sight, explore, spread
from playfield.core.spaces import ROOT
from playfield.core.state import Tree
from playfield.games.build import inspect_game, open_game
from playfield.games.builtin.registry import BUILT_IN, kernel_of
from playfield.games.config import GameConfig, GameName
from playfield.games.simulator import Positions
from playfield.games.transforms.view import View
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.cpu.actor import CompiledActor, can_compile
from playfield.nets.tensors import diverged, one_thread, to_torch
from playfield.nets.torso import OwnNetwork
from playfield.policies.actor_critic import ActorCriticPolicy
from playfield.policies.search import tree
from playfield.policies.search.player import decide, positions_in
from playfield.policies.search.search import Estimate, Findings, search

KIND = "alphazero"
SIMULATIONS = 600


def encoded(view: View, obs: Arrays) -> Arrays:
    """As the network takes them. A position is whole in itself, so there is no stack."""
    return {
        name: np.ascontiguousarray(encoder(obs[name]), view.parts[name].dtype)
        for name, encoder in view.encoders.items()
    }


def estimator(view: View, network: ActorCritic) -> Estimate:
    """Of the network as it is now, for one thread."""

    @torch.no_grad()
    def with_torch(obs: Arrays) -> tuple[np.ndarray, np.ndarray]:
        none = torch.zeros(len(next(iter(obs.values()))), 0, device=network.device)
        logits, value, _ = network.forward(to_torch(obs, network.device), none, none)
        return logits.cpu().numpy(), value.cpu().numpy()

    forward: Callable[[Arrays], Any] = (
        CompiledActor(network) if can_compile(network) else with_torch
    )

    def estimate(positions: Positions, *_: object) -> tuple[np.ndarray, np.ndarray]:
        logits, value = forward(encoded(view, positions.obs))
        if not (np.isfinite(logits).all() and np.isfinite(value).all()):
            raise diverged()
        return logits, np.ascontiguousarray(value)

    return estimate


@cache
def _built_in_board(name: str) -> Game:
    game_config = GameConfig(GameName(name=name, family="builtin"))
    return open_game(game_config, inspect_game(game_config), 1, 0)


@dataclass(frozen=True)
class SearchPolicy:
    view: View
    network: ActorCritic
    game: str
    simulations: int = SIMULATIONS
    greedy: bool = True
    """Otherwise it samples its moves as it did in training, with Gumbel noise."""
    epsilon: float = 0.0
    temperature: float = 1.0

    @property
    def bare(self) -> ActorCriticPolicy:
        return ActorCriticPolicy(self.view, self.network, self.greedy, self.epsilon)

    @cached_property
    def _estimate(self) -> Estimate:
        return estimator(self.view, self.network)

    def _softened(self, positions: Positions, rows: np.ndarray, slot: int) -> Any:
        logits, values = self._estimate(positions, rows, slot)
        return logits / np.float32(tree.PRIOR_TEMPERATURE), values

    def start(self, rows: int) -> Arrays:
        return self.bare.start(rows)

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        position_of = kernel_of(self.game).position_of if self.game in BUILT_IN else None
        if self.simulations and sight.machine:
            game, snapshots = positions_in(sight)
        elif self.simulations and position_of:
            game = _built_in_board(self.game)
            snapshots = (position := position_of(sight.obs[ROOT][sight.playing]))._asdict()
            if not position.legal.any(axis=(1, 2)).all():
                raise BadInputError("The board is full, so there is no move to choose.")
            sight = replace(sight, seat=spread(position.to_act.argmax(axis=1), sight.playing))
        else:
            return self.bare.act(sight, memory)
        noise = None if self.greedy else -np.log(-np.log(sight.draw(self.view.actions.choices)))

        def run(simulator: Any, roots: Positions, share: slice) -> Findings:
            if noise is None:
                return search(simulator, roots, self._softened, self.simulations, tree.PUCT)
            own = noise[share]
            return search(simulator, roots, self._estimate, self.simulations, tree.GUMBEL, own)

        with one_thread():
            decision = decide(sight, game, snapshots, self.simulations, run)
        actions = explore(decision.actions, sight, self.view.actions, self.epsilon)
        return replace(decision, actions=actions, memory=memory)

    def state(self) -> Tree:
        return self.bare.state() | {
            "kind": KIND,
            "game": self.game,
            "simulations": self.simulations,
        }

    @classmethod
    def from_state(cls, state: Tree, view: View, own: OwnNetwork | None) -> "SearchPolicy":
        bare = ActorCriticPolicy.from_state(state, view, own)
        if not 0 <= (simulations := int(state["simulations"])) <= limits.SIMULATIONS:
            raise ValueError(f"it is to search {simulations} simulations")
        game, kernel = str(state["game"]), state["game"] in BUILT_IN and kernel_of(state["game"])
        fits = not kernel or {ROOT: kernel.observations["state"].space} == view.sources
        if not fits or view.settings.frames > 1 or view.actions.width != 1:
            raise ValueError("its network is not one for search")
        return cls(view, bare.network, game, simulations, bare.greedy)
