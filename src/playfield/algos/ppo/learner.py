"""Proximal policy optimisation (Schulman et al. 2017): collect a rollout, estimate its advantages,
and take a few passes of the clipped loss over it."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.compiled_optimiser import CompiledOptimiser
from playfield.algos.common.cuda_graphs import Graphed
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
from playfield.algos.common.preconditioner import Backward, Preconditioner
from playfield.algos.common.returns import RewardNormaliser, gae
from playfield.algos.common.sampler import CorrelatedSampler
from playfield.algos.context import Context
from playfield.algos.ppo import fast
from playfield.algos.ppo.batch import Batch, subsample
from playfield.algos.ppo.imitation import Imitation
from playfield.algos.ppo.settings import PPOSettings
from playfield.core.checkpointed import Checkpointed
from playfield.core.learner import StepReport
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.base import NetworkInputs
from playfield.policies.actor_critic import ActorCriticPolicy

_METRICS = ("policy_loss", "value_loss", "entropy", "kl", "clipped", "explained_variance")


class PPO(Checkpointed):
    metric_names: tuple[str, ...] = (*_METRICS, *LOOP_METRICS)

    def __init__(self, settings: PPOSettings, context: Context) -> None:
        super().__init__()
        self._settings, self._view, self._ranks = settings, context.view, context.ranks
        make = partial(ActorCritic, self._view, settings, std=settings.deviation)
        self._network = network = build_network(make, settings, context)
        self._imitation = None
        if context.demos:
            self._imitation = self.remember("imitation", Imitation(settings, context, network))
            self.metric_names += ("cloning_loss",)
        self._loop = self.remember("loop", OnPolicyLoop(settings, context, network))
        self.spec, copies = self._loop.runner.spec, self._loop.runner.spec.copies
        if self._ranks:
            network.load_state_dict(self._ranks.announce(network.state_dict()))
        sampler = CorrelatedSampler(
            copies, self.spec.actions.width, settings.persistence, context.seed
        )
        actor = fast.quickest_actor(network)
        self._actor = self.remember("actor", actor(self._loop.acting_network, copies, sampler))
        optimiser = CompiledOptimiser.of(network, settings, self._ranks)
        self._optimiser = self.remember("optimiser", optimiser)
        self._preconditioner = self.remember(
            "preconditioner", Preconditioner(network, settings.precondition, settings.bfloat16)
        )
        self._normaliser = self.remember("reward_scale", RewardNormaliser(copies, settings.gamma))
        self._rng = self.remember("random", np.random.default_rng(context.seed))
        is_static = not network.is_own  # which may wait for the GPU
        self._graphed_backward = Graphed(self._backward, network.device, is_static)
        fuses = fast.can_fuse(settings, network)
        self._fused = fast.FusedUpdate(network, self._optimiser, settings) if fuses else None

    def advance(self, done: float) -> StepReport:
        if (imitation := self._imitation) and imitation.is_cloning:
            metrics = self._loop.learn_alone(partial(imitation.clone, self._optimiser))
            return self._loop.runner.report(metrics)
        return self._loop.advance(self._collect, partial(self._learn, done), done)

    @torch.no_grad()
    def _collect(self, done: float) -> tuple[Rollout, Metrics]:
        self._actor.begin_rollout(self._settings.rollout, done)
        rollout, times = collect_rollout(self._loop.runner, self._actor, self._settings.rollout)
        network, outputs = self._loop.acting_network, rollout.outputs
        assert outputs is not None
        flat = partial(flatten, device=network.device)
        log_prob, _ = network.distribution.log_prob_entropy(
            flat(outputs),
            None if rollout.legal is None else flat(rollout.legal),
            flat(rollout.action),
        )
        return replace(rollout, log_prob=log_prob.view(rollout.value.shape).cpu().numpy()), times

    def _learn(self, done: float, rollout: Rollout, lr: float) -> Metrics:
        self._network.inputs.observe(rollout.obs)
        advantage, returns = self._estimate_advantages(rollout)
        if self._imitation and not self._imitation.trusts_advantages(done):
            advantage = np.zeros_like(advantage)
        weight, kept = rollout.moved.astype(np.float32), None
        if self._settings.subsample < 1 and not self._network.memory_size:
            drawn = subsample(np.abs(advantage) * weight, self._settings.subsample, self._rng)
            weight, kept = weight * drawn, np.flatnonzero(drawn)
        batch = Batch.of(rollout, advantage, returns, weight, self._network.device)
        if self._fused and not (self._imitation and self._imitation.weight(done)):
            terms = self._fused(rollout, batch, lr, self._rng)
        else:
            terms = self._update(rollout, batch, lr, kept, done)
        self._share_statistics()
        policy_loss, value_loss, entropy, log_ratio = terms
        change = log_ratio.expm1()
        clipped = (change.abs() > self._settings.clip).float()
        each = torch.stack([policy_loss, value_loss, entropy, change - log_ratio, clipped])
        means = each.mean(dim=1).tolist()
        explained = 1 - (returns - rollout.value).var() / max(returns.var(), 1e-12)
        metrics = dict(zip(_METRICS, (*means, float(explained)), strict=True))
        return metrics | (self._imitation.metrics(done) if self._imitation else {})

    def _estimate_advantages(self, rollout: Rollout) -> tuple[np.ndarray, np.ndarray]:
        """The standardised advantages, and the returns that the value function is to learn."""
        settings, reward = self._settings, rollout.reward
        if settings.normalise_reward:
            reward = self._normaliser(reward, rollout.terminated | rollout.truncated)
        ends = rollout.terminated, rollout.truncated
        estimate = partial(
            gae, reward, rollout.value, rollout.next_value, *ends, gamma=settings.gamma
        )
        advantage = error = estimate(lam=settings.lam)
        if settings.value_lam is not None:
            error = estimate(lam=settings.value_lam)
        real = advantage[rollout.moved] if rollout.moved.any() else advantage
        standardised = (advantage - real.mean()) / (real.std() + settings.advantage_floor)
        return standardised, error + rollout.value

    def _update(
        self, rollout: Rollout, whole: Batch, lr: float, kept: np.ndarray | None, done: float
    ) -> Tensor:
        """Take every gradient step. Gives the terms of the loss, for every step of every pass."""
        settings, device, every = self._settings, self._network.device, []
        backward_pass = (
            partial(self._backward, done=done) if self._imitation else self._graphed_backward
        )
        with self._preconditioner.watching():
            for inputs, batch in iterate_minibatches(
                rollout, whole, settings, settings.epochs, self._rng, device, kept
            ):
                backward, terms = backward_pass(inputs, batch)
                self._optimiser.apply_gradients(self._preconditioner.gradients(backward), lr)
                every.append(terms.clone())
        return torch.cat(every, dim=1)

    def _backward(
        self, inputs: NetworkInputs, batch: Batch, done: float = 0.0
    ) -> tuple[Backward, Tensor]:
        loss, terms = self._loss(inputs, batch)
        if self._imitation:
            loss = self._imitation.add_to(loss, done)
        return self._preconditioner.backward(loss), terms

    def _loss(self, inputs: NetworkInputs, batch: Batch) -> tuple[Tensor, Tensor]:
        settings, distribution = self._settings, self._network.distribution
        outputs, value_loss = self._network.forward_with_value_loss(inputs, batch.returns)
        log_prob, entropy = distribution.log_prob_entropy(outputs, batch.legal, batch.action)
        log_ratio = log_prob - batch.log_prob
        policy_loss = clipped_loss(log_ratio, batch.advantage, settings.clip)
        loss = policy_loss.add(value_loss, alpha=settings.value_weight)
        loss = loss.sub(entropy, alpha=settings.entropy)
        if settings.kl_weight:
            kl = distribution.kl(batch.outputs, outputs, batch.legal)
            loss = loss.add(kl, alpha=settings.kl_weight)
        terms = torch.stack([policy_loss, value_loss, entropy, log_ratio]).detach()
        return (loss * batch.weight).mean(), terms

    @torch.no_grad()
    def _share_statistics(self) -> None:
        """Under torchrun, those that are kept of the inputs, features and rewards."""
        if self._ranks:
            saved = self._network.state_dict()
            self._ranks.average([x for name, x in self._network.named_buffers() if name in saved])
            self._ranks.average([torch.from_numpy(self._normaliser.moments)])

    def policy(self) -> ActorCriticPolicy:
        rule = self._settings.greedy, self._settings.temperature
        return ActorCriticPolicy.frozen(self._view, self._network, *rule)

    def close(self) -> None:
        self._loop.close()


def clipped_loss(log_ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """The negative of PPO's objective for each step, given log(new probability / old)."""
    ratio = log_ratio.exp()
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)
