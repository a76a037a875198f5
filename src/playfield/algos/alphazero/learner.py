"""AlphaZero (Silver et al. 2018): the network guides a search in games against itself, and learns
the moves and the values that the search finds. The search is Gumbel's (Danihelka et al. 2022),
which improves on the network even with few simulations."""

import copy
from contextlib import ExitStack, closing
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playfield.algos.alphazero.games import ILLEGAL, Games, Shards
from playfield.algos.alphazero.rating import RATED_GAMES, elo_gain
from playfield.algos.alphazero.settings import AlphaZeroSettings
from playfield.algos.alphazero.symmetries import find_symmetries
from playfield.algos.common.learner_thread import LearnerThread, Metrics
from playfield.algos.common.network import NetworkState, Weights, build_network
from playfield.algos.common.optimiser import Optimiser
from playfield.algos.common.replay.ring import RingBuffer
from playfield.algos.context import Context
from playfield.core.checkpointed import Checkpointed
from playfield.core.game import Arrays
from playfield.core.learner import StepReport
from playfield.core.state import split_rows
from playfield.core.stopwatch import Stopwatch
from playfield.games.simulator import Positions, check_can_search
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.distribution import IMPOSSIBLE
from playfield.nets.precision import exact_copy, set_precision
from playfield.nets.settings import NetworkSettings, TorsoSettings
from playfield.nets.tensors import one_thread, to_torch
from playfield.policies.search import tree
from playfield.policies.search.network import SearchPolicy, encoded, estimator
from playfield.policies.search.search import Findings, search

_RATINGS = 25
_MINIBATCHES_IN_A_WINDOW = 20
_THREADS_FOR_EACH_THAT_LEARNS = 4


class AlphaZero(Checkpointed):
    metric_names = ("policy_loss", "value_loss", "rating", "lr", "search_seconds", "learn_seconds")

    def __init__(self, settings: AlphaZeroSettings, context: Context) -> None:
        super().__init__()
        spec, self._settings, self._view = context.game_info.spec, settings, context.view
        check_can_search(spec, context.game_config.game.family)
        self.spec = replace(
            spec, copies=context.copies, seats=1, metrics=("seat",), objectives=("reward",)
        )
        row = {f"obs:{k}": np.zeros(part.shape or (), part.dtype) for k, part in spec.parts.items()}
        row |= {
            "policy": np.zeros(spec.actions.choices, np.float16),
            "value": np.zeros((), np.float32),
        }
        torso = {field.name: getattr(settings, field.name) for field in fields(TorsoSettings)}
        make = partial(ActorCritic, self._view, NetworkSettings(shared=True, **torso))
        row_bytes = sum(x.nbytes for x in row.values())
        nodes = context.copies * settings.simulations
        needs = {
            "--algo.buffer": settings.buffer * row_bytes,
            "--algo.simulations": nodes
            * (4 * row_bytes + tree.EDGE.itemsize * spec.actions.choices),
        }
        self._network = network = build_network(make, settings, context, lambda _: needs)
        # In float32 they run as compiled layers, which is quicker than torch in any precision.
        self._acting = set_precision(copy.deepcopy(network), torch.float32)
        self._rated = copy.deepcopy(self._acting)
        self.remember("network", NetworkState(network))
        self.remember("rated", Weights(self._rated))
        self._optimiser = self.remember("optimiser", Optimiser.of(network, settings))
        self._replay = self.remember(
            "replay", RingBuffer(row, max(settings.buffer, context.copies))
        )
        self._rng = self.remember("random", np.random.default_rng(context.seed))
        self.steps = self.updates = self.ratings = self.unrated_games = 0
        self.rating = 0.0
        self.remember_numbers("steps", "updates", "ratings", "unrated_games", "rating")
        with ExitStack() as stack:
            stack.enter_context(one_thread())
            threads = max(1, context.threads // _THREADS_FOR_EACH_THAT_LEARNS)
            thread = LearnerThread(
                replace(context, threads=threads), True, network.device, compiled=True
            )
            self._thread = stack.enter_context(closing(thread))
            self._shards = Shards(context, stack)
            simulator = self._shards.simulators[0]
            self._symmetries = find_symmetries(simulator, spec) if settings.symmetries else []
            games = Games(self._shards, context, settings.lam, settings.opening)
            self._games, self._held = self.remember("games", games), stack.pop_all()

    def advance(self, done: float) -> StepReport:
        """It learns while it plays, so the network that plays is always one update behind."""
        settings, watch = self._settings, Stopwatch()
        self._acting.load_state_dict(self._network.state_dict())
        # In a short run, rating so often would take longer than learning.
        has_played = self.unrated_games >= 2 * max(RATED_GAMES, self.spec.copies)
        if has_played and int(done * _RATINGS) > self.ratings:
            self._rate(int(done * _RATINGS))
        lr = settings.lr_at(self.steps, done)
        due = int(self._replay.count * settings.reuse / settings.minibatch) - self.updates
        learning = self._thread.submit(partial(self._learn, due, lr)) if due > 0 else None
        watch.skip()
        positions, results = self._games.advance(self._search)
        watch.lap("search")
        metrics = (learning.result() if learning else {}) | watch.seconds
        if positions:
            self._store(positions)
            self.unrated_games += len(results.copy)
        steps = self.spec.copies
        self.steps += steps
        return StepReport(
            steps=steps,
            frames=steps,
            finished=[(steps, results)] if results else [],
            metrics=metrics | {"lr": lr, "rating": self.rating},
        )

    def _search(self, simulator: Any, roots: Positions, noise: np.ndarray) -> Findings:
        estimate = estimator(self._view, self._acting)
        return search(simulator, roots, estimate, self._settings.simulations, tree.GUMBEL, noise)

    def _store(self, positions: Arrays) -> None:
        newest = {name: x[-self._settings.buffer :] for name, x in positions.items()}
        self._replay.append(newest, len(newest["value"]))
        obs = encoded(self._view, {name: newest[f"obs:{name}"] for name in self._view.sources})
        self._network.inputs.observe({name: x[None] for name, x in obs.items()})

    def _rate(self, number: int) -> None:
        makers = [partial(estimator, self._view, x) for x in (self._acting, self._rated)]
        self.rating += elo_gain(self._shards, [*makers], int(self._rng.integers(2**62)))
        self._rated.load_state_dict(self._acting.state_dict())
        self._games.put_back()
        self.ratings, self.unrated_games = number, 0

    def _learn(self, updates: int, lr: float) -> Metrics:
        settings, device = self._settings, self._network.device
        totals, none = (
            torch.zeros(2, device=device),
            torch.zeros(settings.minibatch, 0, device=device),
        )
        for _ in range(updates):
            obs, policy, value = self._sample()
            targets = to_torch({"policy": policy, "value": value}, device)
            logits, values, _ = self._network.forward(to_torch(obs, device), none, none)
            losses = torch.stack(
                [
                    policy_loss(logits, targets["policy"].float()),
                    (values - targets["value"]).square().mean(),
                ]
            )
            self._optimiser.step(losses[0] + settings.value_weight * losses[1], lr)
            totals += losses.detach()
        self.updates += updates
        return dict(zip(self.metric_names, (totals / updates).tolist(), strict=False))

    def _sample(self) -> tuple[Arrays, np.ndarray, np.ndarray]:
        settings, ring = self._settings, self._replay
        window = max(ring.count * settings.window, _MINIBATCHES_IN_A_WINDOW * settings.minibatch)
        first = max(ring.oldest, ring.count - int(window))
        places = self._rng.integers(first, ring.count, settings.minibatch) % ring.size
        obs = {name: ring.columns[f"obs:{name}"][places] for name in self._view.sources}
        policy = ring.columns["policy"][places]
        shares = split_rows(len(places), len(self._symmetries) + 1)
        for rows, symmetry in zip(shares, self._symmetries, strict=False):
            policy[rows] = policy[rows][:, symmetry.actions]
            for name, x in obs.items():
                flat = x.reshape(len(x), -1)
                flat[rows] = flat[rows][:, symmetry.parts[name]]
        return encoded(self._view, obs), policy, ring.columns["value"][places]

    def policy(self) -> SearchPolicy:
        network = exact_copy(self._network)
        return SearchPolicy(self._view, network, self.spec.name, self._settings.play_simulations)

    def close(self) -> None:
        self._held.close()


def policy_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    """The cross-entropy, over the legal moves."""
    log_probs = logits.masked_fill(wanted == ILLEGAL, IMPOSSIBLE).log_softmax(dim=1)
    return -(wanted.clamp(min=0) * log_probs).sum() / len(logits)
