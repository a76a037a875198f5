"""Soft actor-critic (Haarnoja et al. 2018): critics learn from replay what each action is worth,
and the actor climbs their value plus its own entropy.

The critics are distributional and rewards are scaled, as in SimbaV2 (Lee et al. 2025).
"""

import copy
import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.actors import Actor, Choice
from playfield.algos.common.compiled_optimiser import CompiledOptimiser
from playfield.algos.common.learner_thread import Metrics
from playfield.algos.common.loop import LOOP_METRICS
from playfield.algos.common.network import Weights, build_network, seeded
from playfield.algos.common.off_policy import OffPolicyLoop, OffPolicySpec
from playfield.algos.common.replay.batch import Batch
from playfield.algos.common.sampler import FADED_BY, CorrelatedSampler
from playfield.algos.context import Context
from playfield.algos.sac import fast
from playfield.algos.sac.critics import Critics
from playfield.algos.sac.losses import Transitions, Update
from playfield.algos.sac.settings import SACSettings
from playfield.core.checkpointed import Checkpointed
from playfield.core.errors import BadInputError
from playfield.core.game import Arrays, Step
from playfield.core.learner import StepReport
from playfield.nets.distribution import standard_normal
from playfield.nets.precision import exact_copy
from playfield.nets.squashed_gaussian import SquashedGaussian, sample
from playfield.nets.tensors import diverged
from playfield.policies.squashed_gaussian import SquashedGaussianPolicy

_ALPHA_RATE = 1e-3
_ROWS_DRAWN_TOGETHER = 4096
_SHARE_AT_RANDOM = 0.25
_LEAST_LOG_ALPHA = math.log(1e-8)


class SAC(Checkpointed):
    metric_names: tuple[str, ...] = ("value_loss", "value", "entropy", "alpha", *LOOP_METRICS)

    def __init__(self, settings: SACSettings, context: Context) -> None:
        super().__init__()
        _check_suits(context)
        self._settings, self._view = settings, context.view
        width, copies = self._view.actions.width, context.copies
        spec = OffPolicySpec(np.zeros(width, np.float32))
        self._network = network = build_network(
            partial(SquashedGaussian, self._view, settings),
            settings,
            context,
            partial(spec.memory_needed, settings, context),
            networks=1 + 2 * settings.critics,
        )
        with seeded(context.seed + 1):
            self._critics = Critics(network, settings).to(network.device)
        self._targets = copy.deepcopy(self._critics).requires_grad_(False)
        self._log_alpha = torch.nn.ParameterDict({"log": torch.tensor(math.log(settings.alpha))})
        self._log_alpha.requires_grad_(False).to(network.device)
        for name in ("critics", "targets", "log_alpha"):
            self.remember(name, Weights(getattr(self, f"_{name}")))
        self._loop = self.remember("loop", OffPolicyLoop(settings, context, network, spec))
        self.spec = self._loop.runner.spec
        sampler = CorrelatedSampler(copies, width, settings.persistence, context.seed)
        self._actor = self.remember("actor", _Explorer(self._loop.acting_network, copies, sampler))
        optimisers = [
            self.remember(name, CompiledOptimiser.of(module, settings))
            for name, module in (("optimiser", network), ("critic_optimiser", self._critics))
        ]
        self._is_fused = fast.can_fuse(settings, network)
        self._update = (fast.FusedUpdate if self._is_fused else Update)(
            network, self._critics, self._targets, *optimisers
        )
        self._return_scale = self.remember("unit", self._loop.return_scale)
        self._rng = self.remember("random", np.random.default_rng(context.seed))
        self._loop.keep_demos(context, self._view.actions.unscaled)
        self._keeps_first_policy, self.was_rewarded = context.init is not None, False
        self.remember_numbers("was_rewarded")

    def advance(self, done: float) -> StepReport:
        self._actor.begin_rollout(self._settings.rollout, done, self._copies_at_random(done))
        return self._loop.advance(self._actor, self._learn, self._observe, done)

    def _copies_at_random(self, done: float) -> int:
        """Where acting costs and nothing has yet paid, the actor soon learns to keep still."""
        if self._keeps_first_policy:
            return 0
        if self._loop.is_warming_up:
            return self.spec.copies
        searches = done < FADED_BY and not self.was_rewarded
        return int(_SHARE_AT_RANDOM * self.spec.copies * searches)

    def _observe(self, steps: list[Step]) -> None:
        self._return_scale.observe(steps)
        self.was_rewarded = self.was_rewarded or any((step.reward > 0).any() for step in steps)

    def _learn(self, updates: int, lr: float) -> Metrics:
        settings, update, log_alpha = self._settings, self._update, self._log_alpha["log"]
        update.load()
        logged: dict[str, Tensor | float] = {"alpha": (alpha := log_alpha.exp())}
        for batch in self._minibatches(updates):
            logged["value_loss"] = update.critic_step(batch, alpha, lr)
            if self._loop.updates % settings.actor_every == 0:
                value, entropy = update.actor_step(batch, alpha, lr)
                update.move_targets(1 - (1 - settings.tau) ** settings.actor_every)
                excess = entropy / self._view.actions.width - settings.target_entropy
                log_alpha.sub_(torch.as_tensor(excess).clamp(-1, 1), alpha=_ALPHA_RATE)
                alpha = log_alpha.clamp_(min=_LEAST_LOG_ALPHA).exp()
                logged |= {"value": value * self._return_scale.unit, "entropy": entropy}
        return {name: float(value) for name, value in logged.items()}

    def _minibatches(self, count: int) -> Iterator[Transitions]:
        """The fused update would wait on the drawing, so many of its own are drawn together."""
        size, device = self._settings.minibatch, self._network.device
        together = max(1, _ROWS_DRAWN_TOGETHER // size) if self._is_fused else 1
        for first in range(0, count, together):
            shares = min(together, count - first)
            batch = Batch.of(self._loop.draw(shares * size, self._rng), device)
            noise = self._rng.standard_normal((shares * size, 2, batch.action.shape[1]), np.float32)
            whole = Transitions(
                self._update.prepare(batch.obs.obs),
                self._update.prepare(batch.next_obs.obs),
                batch.action,
                batch.reward[:, 0] / self._return_scale.unit,
                batch.discount,
                torch.from_numpy(noise).to(device),
            )
            # A sample is in the order of the buffer, so each minibatch takes rows from all over it.
            for share in range(shares):
                yield Transitions(*(x[share::shares] for x in whole)) if shares > 1 else whole
                self._loop.updates += 1

    def policy(self) -> SquashedGaussianPolicy:
        return SquashedGaussianPolicy(self._view, exact_copy(self._network), self._settings.greedy)

    def close(self) -> None:
        self._loop.close()


class _Explorer(Actor):
    def __init__(self, network: SquashedGaussian, copies: int, sampler: CorrelatedSampler) -> None:
        super().__init__(network, copies)
        self._network, self._sampler = network, self.remember("sampler", sampler)

    def begin_rollout(self, length: int, done: float, at_random: int) -> None:
        """That many of the last copies, which hold their noise the longest, ignore the actor."""
        uniform = torch.from_numpy(self._sampler.draw(length, done))
        self._guided = guided = uniform.shape[1] - at_random
        noise = standard_normal(uniform)
        noise[:, guided:] = 2 * uniform[:, guided:] - 1
        self._noise = iter(noise)

    def act(self, obs: Arrays, legal: np.ndarray | None, fresh: np.ndarray) -> Choice:
        drawn = next(self._noise)
        if guided := self._guided:
            drawn[:guided] = sample(self._outputs(obs, fresh)[0].cpu(), drawn)[:guided]
        if not np.isfinite(action := drawn.numpy()).all():
            raise diverged()
        return Choice(action, self._network.to_actions(action))


def _check_suits(context: Context) -> None:
    name, actions = context.game_info.spec.name, context.view.actions
    if actions.choices:
        raise BadInputError(
            f"sac is for continuous actions, and {name} has choices. Use --algo ppo or --algo dqn."
        )
    if not actions.is_bounded_box:
        raise BadInputError(
            f"sac needs finite bounds on every action, and {name} has {actions.space}. "
            "Bound them, or use --algo ppo."
        )
    if context.network is not None:
        raise BadInputError("sac builds its own networks. Leave out network=, or use algo='ppo'.")
