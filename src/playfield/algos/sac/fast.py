"""SAC's gradient steps in compiled code, for dense ReLU networks on a CPU."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from playfield.algos.sac import kernels
from playfield.algos.sac.losses import Parts, Transitions, Update
from playfield.algos.sac.settings import SACSettings
from playfield.nets.cpu import mlp
from playfield.nets.squashed_gaussian import SquashedGaussian

Stack = list[mlp.Dense]


def can_fuse(settings: SACSettings, actor: SquashedGaussian) -> bool:
    is_dense = all(len(shape) == 1 for shape in actor.inputs.shapes.values())
    is_plain = settings.activation == "relu" and not settings.bfloat16
    return settings.fused and is_dense and is_plain and actor.device.type == "cpu"


def _stacks(torsos: Any, heads: Any) -> list[Stack]:
    return [
        [*mlp.hidden_layers(torso.body.dense), mlp.Dense(head.weight, head.bias, relu=False)]
        for torso, head in zip(torsos, heads, strict=True)
    ]


class FusedUpdate(Update):
    def __init__(self, *networks_and_optimisers: Any) -> None:
        super().__init__(*networks_and_optimisers)
        (self._actor,) = _stacks(self.actor.towers, [self.actor.head])
        self._critics = _stacks(self.critics.towers, self.critics.heads)
        self._targets = _stacks(self.targets.towers, self.targets.heads)
        self._support = self.critics.support.numpy()

    def load(self) -> None:
        mlp.load(self._actor, *self._critics, *self._targets)

    def prepare(self, obs: Parts) -> Tensor:
        return torch.cat(list(super().prepare(obs).values()), dim=1)

    def _sample(self, obs: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, ...]:
        """The actor's outputs, its actions and their log-probabilities."""
        outputs = mlp.forward(self._actor, mlp.padded([obs]))
        return outputs, *kernels.sample_with_log_prob(outputs, noise)

    def _probs(self, stacks: list[Stack], obs: np.ndarray, action: np.ndarray) -> np.ndarray:
        """[critics, n, atoms]."""
        inputs = mlp.padded([obs, action])
        logits = np.stack([mlp.forward(stack, inputs) for stack in stacks])
        return torch.from_numpy(logits[:, : len(obs), : len(self._support)]).softmax(2).numpy()

    def critic_step(self, batch: Transitions, alpha: Tensor, lr: float) -> float:
        obs, next_obs, action, reward, discount, noise = (x.contiguous().numpy() for x in batch)
        _, next_action, log_prob = self._sample(next_obs, noise[:, 0])
        future = self._probs(self._targets, next_obs, next_action)
        slopes = self._probs(self._critics, obs, action)
        soft_reward = reward - discount * float(alpha) * log_prob
        loss = kernels.cross_entropy(slopes, future, self._support, soft_reward, discount)
        gradients: dict[Tensor, np.ndarray] = {}
        for stack, slope in zip(self._critics, slopes, strict=True):
            mlp.backward(stack, mlp.padded([slope]), gradients)
        self.critic_optimiser.apply_arrays(gradients, lr)
        mlp.load(*self._critics)
        return float(loss)

    def actor_step(self, batch: Transitions, alpha: Tensor, lr: float) -> tuple[float, float]:
        obs, noise = batch.parts.numpy(), batch.noise.contiguous().numpy()[:, 1]
        outputs, action, log_prob = self._sample(obs, noise)
        slopes = self._probs(self._critics, obs, action)
        value = kernels.lowest_value(slopes, self._support)
        by_action: Any = sum(
            mlp.backward(stack, mlp.padded([slope]), None)[: len(obs), obs.shape[1] :]
            for stack, slope in zip(self._critics, slopes, strict=True)
        )
        gradients: dict[Tensor, np.ndarray] = {}
        slope = kernels.through_sample(outputs, noise, action, by_action, float(alpha))
        mlp.backward(self._actor, slope, gradients)
        self.actor_optimiser.apply_arrays(gradients, lr)
        mlp.load(self._actor)
        return float(value), -float(log_prob.mean())

    @cached_property
    def _pairs(self) -> tuple[Any, Any]:
        return tuple(p.data for p in self.targets.parameters()), tuple(
            p.data for p in self.critics.parameters()
        )

    def move_targets(self, share: float) -> None:
        torch._foreach_lerp_(*self._pairs, share)
        mlp.load(*self._targets)
