"""PQN (Gallici et al. 2024): collect a rollout, then regress the action values on its
lambda-returns. It has no replay buffer and no target network."""

from dataclasses import fields
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.actors import EpsilonGreedyActor
from playfield.algos.common.learner_thread import Metrics
from playfield.algos.common.loop import LOOP_METRICS
from playfield.algos.common.network import build_network
from playfield.algos.common.on_policy import (
    OnPolicyLoop,
    Rollout,
    collect_rollout,
    flatten,
    iterate_minibatches,
)
from playfield.algos.common.optimiser import Optimiser
from playfield.algos.common.returns import ReturnScale, lambda_returns
from playfield.algos.context import Context
from playfield.algos.pqn.settings import PQNSettings
from playfield.core.checkpointed import Checkpointed
from playfield.core.learner import StepReport
from playfield.nets.q_network import QNetwork
from playfield.nets.settings import QNetworkSettings, ValueNetworkSettings
from playfield.policies.q import QPolicy


class _Batch(NamedTuple):
    action: Tensor
    target: Tensor
    weight: Tensor


class PQN(Checkpointed):
    metric_names: tuple[str, ...] = ("loss", "value", "epsilon", *LOOP_METRICS)

    def __init__(self, settings: PQNSettings, context: Context) -> None:
        super().__init__()
        self._settings, self._view = settings, context.view
        shape = QNetworkSettings(
            **{field.name: getattr(settings, field.name) for field in fields(ValueNetworkSettings)}
        )
        self._network = build_network(partial(QNetwork, self._view, shape), settings, context)
        self._loop = self.remember("loop", OnPolicyLoop(settings, context, self._network))
        self.spec, copies = self._loop.runner.spec, self._loop.runner.spec.copies
        self._actor = self.remember(
            "actor", EpsilonGreedyActor(self._loop.acting_network, copies, context.seed)
        )
        self._optimiser = self.remember("optimiser", Optimiser.of(self._network, settings))
        self._return_scale = self.remember("unit", ReturnScale(copies, settings.gamma))
        self._rng = self.remember("random", np.random.default_rng(context.seed))

    def advance(self, done: float) -> StepReport:
        return self._loop.advance(self._collect, self._learn, done)

    def _collect(self, done: float) -> tuple[Rollout, Metrics]:
        self._actor.epsilon = self._settings.epsilon(done)
        rollout, times = collect_rollout(self._loop.runner, self._actor, self._settings.rollout)
        return rollout, times | {"epsilon": self._actor.epsilon}

    def _learn(self, rollout: Rollout, lr: float) -> Metrics:
        settings, network, device = self._settings, self._network, self._network.device
        network.inputs.observe(rollout.obs)
        if settings.normalise_reward:
            network.unit.fill_(self._return_scale(rollout.reward, rollout.terminated))
        returns = lambda_returns(
            rollout.reward,
            rollout.next_value,
            rollout.terminated,
            rollout.truncated,
            gamma=settings.gamma,
            lam=settings.lam,
        )
        columns = rollout.action, returns / float(network.unit), rollout.moved
        whole, losses = _Batch(*(flatten(column, device) for column in columns)), []
        for inputs, batch in iterate_minibatches(
            rollout, whole, settings, settings.epochs, self._rng, device
        ):
            outputs, _ = network.forward(*inputs)
            q_value = network.values(outputs).gather(1, batch.action[:, None])[:, 0]
            td_error = batch.target - q_value
            self._optimiser.step(loss := (td_error.square() * batch.weight).mean(), lr)
            losses.append(loss.detach())
        return {"loss": float(torch.stack(losses).mean()), "value": float(rollout.value.mean())}

    def policy(self) -> QPolicy:
        rule = self._settings.epsilon_end, self._settings.greedy
        return QPolicy.frozen(self._view, self._network, *rule)

    def close(self) -> None:
        self._loop.close()
