"""Deep Q-learning (Mnih et al. 2015), with the six additions of Rainbow (Hessel et al. 2018): play
epsilon-greedily into a replay buffer, and learn from samples of it against a target network."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from playfield.algos.common.actors import EpsilonGreedyActor
from playfield.algos.common.learner_thread import Metrics
from playfield.algos.common.loop import LOOP_METRICS
from playfield.algos.common.network import Weights, build_network
from playfield.algos.common.off_policy import OffPolicyLoop, OffPolicySpec
from playfield.algos.common.optimiser import Optimiser
from playfield.algos.common.replay.batch import Batch, outputs_for, project, select_actions
from playfield.algos.common.replay.settings import QLearningSettings
from playfield.algos.context import Context
from playfield.algos.dqn.settings import DQNSettings
from playfield.core.checkpointed import Checkpointed
from playfield.core.game import Step
from playfield.core.learner import StepReport
from playfield.nets.q_network import QNetwork
from playfield.nets.torso import OwnNetwork
from playfield.policies.q import QPolicy, ValueNetwork

Values = TypeVar("Values", bound=ValueNetwork)

_MIN_PRIORITY = 1e-6
_MARGIN = 0.2
# In the network's unit. Poor actions' values would otherwise sink below a distribution's atoms.
_MOST_REGRET = 1.0


def dqn(settings: DQNSettings, context: Context) -> "QLearning[QNetwork]":
    make, loss = partial(QNetwork, context.view, settings), partial(dqn_loss, settings)
    rule = settings.epsilon_end, settings.greedy
    return QLearning(settings, context, make, loss, rule, normalise=settings.normalise_reward)


class QLearning(Checkpointed, Generic[Values]):
    metric_names: tuple[str, ...] = ("loss", "epsilon", *LOOP_METRICS)

    def __init__(
        self,
        settings: QLearningSettings,
        context: Context,
        make: Callable[[OwnNetwork | None], Values],
        loss: Callable[[Values, Values, Batch], tuple[Tensor, Tensor]],
        rule: tuple[float, bool] = (0.0, True),
        *,
        normalise: bool = False,
        objectives: int = 1,
    ) -> None:
        """`loss(network, target network, batch)` is as `dqn_loss`. `rule` is the saved agent's
        epsilon when it is not greedy, and whether it is."""
        super().__init__()
        self._settings, self._view, self._loss = settings, context.view, loss
        self._rule, self._normalise = rule, normalise
        spec = OffPolicySpec(np.zeros((), np.int32), objectives)
        self._network = build_network(
            make, settings, context, partial(spec.memory_needed, settings, context)
        )
        self._target = copy.deepcopy(self._network).requires_grad_(False)
        self.remember("target", Weights(self._target))
        self._loop = self.remember("loop", OffPolicyLoop(settings, context, self._network, spec))
        self.spec, copies = self._loop.runner.spec, context.copies
        self._actor = self.remember(
            "actor", EpsilonGreedyActor(self._loop.acting_network, copies, context.seed)
        )
        self._optimiser = self.remember("optimiser", Optimiser.of(self._network, settings))
        self._return_scale = self.remember("unit", self._loop.return_scale)
        self._rng = self.remember("random", np.random.default_rng(context.seed))
        self._loop.keep_demos(context, self._network.action_set.nearest)

    def advance(self, done: float) -> StepReport:
        self._actor.epsilon = 1.0 if self._loop.is_warming_up else self._settings.epsilon(done)
        report = self._loop.advance(self._actor, partial(self._learn, done), self._observe, done)
        return replace(report, metrics=report.metrics | {"epsilon": self._actor.epsilon})

    def _learn(self, done: float, updates: int, lr: float) -> Metrics:
        settings, network, target = self._settings, self._network, self._target
        between_copies = max(1, round(settings.target_every / settings.update_every))
        beta = settings.correction + done * (1 - settings.correction)
        total = torch.zeros((), device=network.device)
        for sample in self._loop.samples(updates, self._rng):
            if self._loop.updates % between_copies == 0:
                target.load_state_dict(network.state_dict())
            network.reset_noise(self._rng)
            target.reset_noise(self._rng)
            batch = Batch.of(sample, network.device, network.action_set)
            losses, td_error = self._loss(network, target, batch)
            if settings.prioritised:
                weights = (sample.probability.min() / sample.probability) ** beta
                weights = np.pad(weights, (0, len(losses) - len(weights)), constant_values=1)
                losses = losses * torch.from_numpy(weights).float().to(losses.device)
                priorities = (
                    td_error[: len(sample.indices)].detach().cpu().numpy().clip(_MIN_PRIORITY)
                )
            loss = losses.mean()
            if (own := len(sample.indices)) < len(losses) and isinstance(network, QNetwork):
                loss = loss + (1 - done) * margin_loss(network, batch)[own:].sum() / len(losses)
            self._optimiser.step(loss, lr)
            if settings.prioritised:
                self._loop.replay.prioritise(sample.indices, priorities**settings.priority_power)
            total += loss.detach()
        return {"loss": float(total) / updates}

    def _observe(self, steps: list[Step]) -> None:
        if self._normalise and isinstance(self._network, QNetwork):
            self._network.unit.fill_(self._return_scale.observe(steps))

    def policy(self) -> QPolicy:
        return QPolicy.frozen(self._view, self._network, *self._rule)

    def close(self) -> None:
        self._loop.close()


def dqn_loss(
    settings: DQNSettings, network: QNetwork, target: QNetwork, batch: Batch
) -> tuple[Tensor, Tensor]:
    """Each step's loss, and the size of its TD error."""
    every_action = outputs_for(network, batch.obs)
    if settings.gap:
        reward = batch.reward - settings.gap * regret(network, every_action, batch)
        batch = replace(batch, reward=reward)
    wanted = targets(settings, network, target, batch)
    outputs = select_actions(every_action, batch.action)
    if settings.distributional:
        kl = nn.functional.kl_div(outputs.log_softmax(dim=1), wanted, reduction="none")
        return (loss := kl.sum(dim=1)), loss
    td_error = (wanted - outputs)[:, 0]
    if settings.huber:
        return nn.functional.huber_loss(outputs, wanted, reduction="none")[:, 0], td_error.abs()
    return 0.5 * td_error.square(), td_error.abs()


def margin_loss(network: QNetwork, batch: Batch) -> Tensor:
    """How far each step's action is from being worth a margin more than any other, as in DQfD
    (Hester et al. 2018). Demonstrations alone would never show that the others are worse."""
    values, action = network.values(outputs_for(network, batch.obs)), batch.action[:, None]
    others = values + torch.full_like(values, _MARGIN).scatter_(1, action, 0)
    if batch.legal is not None:
        others = others.masked_fill(~batch.legal, -torch.inf)
    return (others.amax(dim=1) - values.gather(1, action)[:, 0]).clamp(min=0)


@torch.no_grad()
def targets(settings: DQNSettings, network: QNetwork, target: QNetwork, batch: Batch) -> Tensor:
    """Values [B, 1], or probabilities [B, atoms]."""
    next_outputs = outputs_for(target, batch.next_obs)
    chooser = outputs_for(network, batch.next_obs) if settings.double else next_outputs
    future = select_actions(next_outputs, batch.best_next_action(network.values(chooser)))
    # The unit may have grown since the target network was copied.
    reward, discount = batch.reward / network.unit, batch.discount[:, None] * target.unit
    discount = discount / network.unit
    if settings.distributional:
        return project(future.softmax(dim=1), reward + discount * network.support, network.support)
    return reward + discount * future


@torch.no_grad()
def regret(network: QNetwork, outputs: Tensor, batch: Batch) -> Tensor:
    """How far the action taken is thought to fall short of the best, [B, 1], in rewards.

    Taking some of that off its reward is advantage learning (Bellemare et al. 2016).
    """
    values = network.values(outputs)
    if batch.legal is not None:
        values = values.masked_fill(~batch.legal, -torch.inf)
    behind = values.amax(dim=1, keepdim=True) - values.gather(1, batch.action[:, None])
    return behind.clamp(max=_MOST_REGRET) * network.unit
