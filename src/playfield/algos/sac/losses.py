"""SAC's two losses, and the gradient steps on them, with autograd. `fast.py` has their twins."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from playfield.algos.common.compiled_optimiser import CompiledOptimiser
from playfield.algos.common.replay.batch import project
from playfield.algos.sac.critics import Critics
from playfield.nets.squashed_gaussian import SquashedGaussian, sample_with_log_prob

Parts = dict[str, Tensor]


class Transitions(NamedTuple):
    """Observations are as the actor's first stage has prepared them."""

    parts: Any
    next_parts: Any
    action: Tensor  # [B, width]
    reward: Tensor  # [B], in the critics' unit
    discount: Tensor  # [B]
    noise: Tensor  # [B, 2, width], standard normal, for the next action and for the actor's own


@dataclass
class Update:
    actor: SquashedGaussian
    critics: Critics
    targets: Critics
    actor_optimiser: CompiledOptimiser
    critic_optimiser: CompiledOptimiser

    def load(self) -> None:
        """Called whenever the weights may have been changed from outside."""

    def prepare(self, obs: Parts) -> Any:
        return self.actor.inputs.forward(obs)

    def _act(self, parts: Parts, noise: Tensor) -> tuple[Tensor, Tensor]:
        torso: Any = self.actor.towers[0]
        return sample_with_log_prob(self.actor.head(torso.body(parts)), noise)

    def critic_step(self, batch: Transitions, alpha: Tensor, lr: float) -> Tensor | float:
        """Cross-entropy against the distribution of the least hopeful target critic."""
        support = self.critics.support
        with torch.no_grad():
            action, log_prob = self._act(batch.next_parts, batch.noise[:, 0])
            probs = self.targets.forward(batch.next_parts, action).softmax(dim=2)
            lowest = (probs @ support).argmin(dim=0)
            probs = probs.take_along_dim(lowest[None, :, None], dim=0)[0]
            future = support - (alpha * log_prob)[:, None]
            values = batch.reward[:, None] + batch.discount[:, None] * future
            wanted = project(probs, values, support)
        log_probs = self.critics.forward(batch.parts, batch.action).log_softmax(dim=2)
        self.critic_optimiser.step(loss := -(log_probs * wanted).sum() / len(wanted), lr)
        return loss.detach()

    def actor_step(
        self, batch: Transitions, alpha: Tensor, lr: float
    ) -> tuple[Tensor | float, Tensor | float]:
        """Gives the mean value and the entropy."""
        action, log_prob = self._act(batch.parts, batch.noise[:, 1])
        probs = self.critics.forward(batch.parts, action).softmax(dim=2)
        value, entropy = (probs @ self.critics.support).min(dim=0).values.mean(), -log_prob.mean()
        self.actor_optimiser.step(-value - alpha * entropy, lr)
        return value.detach(), entropy.detach()

    @torch.no_grad()
    def move_targets(self, share: float) -> None:
        pairs: Any = self.targets.parameters(), self.critics.parameters()
        torch._foreach_lerp_(list(pairs[0]), list(pairs[1]), share)
