"""PPO's acting and its update in compiled code, for the networks that it supports.

The weights stay torch's own, so saving, the optimiser and the agent file are the usual ones.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.actors import SamplingActor
from playfield.algos.common.compiled_optimiser import CompiledOptimiser
from playfield.algos.common.on_policy import Rollout, minibatches
from playfield.algos.common.settings import OptimSettings
from playfield.algos.ppo import kernels
from playfield.algos.ppo.batch import Batch
from playfield.algos.ppo.settings import PPOSettings
from playfield.core.game import Arrays
from playfield.core.settings import supports
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.cpu import mlp
from playfield.nets.cpu.actor import CompiledActor, can_compile
from playfield.nets.distribution import standard_normal

_OUTSIDE_THE_UPDATE = (
    *OptimSettings.__dataclass_fields__,
    *(
        "lam",
        "value_lam",
        "advantage_floor",
        "normalise_reward",
        "persistence",
        "greedy",
        "temperature",
        "clone_updates",
        "clone_weight",
        "clone_until",
    ),
)
_OF_NO_EFFECT = ("network", "channels", "pad", "waves", "memory_size", "centre_offset")
_SUPPORTED = (
    "hidden",
    "layer_norm",
    "shared",
    "deviation",
    "epochs",
    "clip",
    "entropy",
    "value_weight",
)
# The whole rollout is kept as the first layer's input.
_MOST_INPUTS = 2048
_NO_MASK = np.zeros((0, 0), bool)


def can_fuse(settings: PPOSettings, network: ActorCritic) -> bool:
    shapes = network.inputs.shapes.values()
    return (
        supports(
            settings,
            PPOSettings,
            (*_SUPPORTED, *_OUTSIDE_THE_UPDATE, *_OF_NO_EFFECT),
            fused=True,
            activation="relu",
            memory="none",
            centre=False,
            policy_gain=1,
            combinations=1,
            distributional=False,
            kl_weight=0,
            subsample=1,
            precondition=False,
        )
        and can_compile(network)
        and all(len(shape) == 1 for shape in shapes)
        and sum(shape[0] for shape in shapes) <= _MOST_INPUTS
    )


def quickest_actor(network: ActorCritic) -> type[SamplingActor]:
    return _CompiledSamplingActor if can_compile(network) else SamplingActor


class _CompiledSamplingActor(SamplingActor):
    def begin_rollout(self, length: int, done: float) -> None:
        distribution, noise = self._network.distribution, self._sampler.draw(length, done)
        self._compiled, self._sizes = CompiledActor(self._network), distribution.layout.sizes
        self._std = distribution.log_deviation.detach().exp().numpy()
        continuous = torch.from_numpy(noise)[..., len(self._sizes) :]
        continuous.copy_(standard_normal(continuous))
        self._noise = iter(noise)

    def _sample(
        self, obs: Arrays, legal: np.ndarray | None, fresh: np.ndarray, noise: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        outputs, value = self._compiled(obs)
        mask = _NO_MASK if legal is None else np.ascontiguousarray(legal)
        return kernels.sample(outputs, mask, self._sizes, self._std, noise), value, outputs

    def value(
        self, obs: Arrays, legal: np.ndarray | None, fresh: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        return self._compiled({name: x[rows] for name, x in obs.items()})[1]


class FusedUpdate:
    """As `PPO._update`, with gradients worked out by hand."""

    def __init__(
        self, network: ActorCritic, optimiser: CompiledOptimiser, settings: PPOSettings
    ) -> None:
        self._network, self._optimiser, self._settings = network, optimiser, settings
        bodies: list[Any] = [torso.body for torso in network.towers]
        self._heads = network.policy_head, network.value_head
        # A shared torso has both heads as one layer.
        self._joint = [
            torch.cat([getattr(h, name).detach() for h in self._heads])
            for name in ("weight", "bias")
        ]
        heads = [self._joint] if settings.shared else [(h.weight, h.bias) for h in self._heads]
        self._stacks = [
            [*mlp.hidden_layers(body.dense), mlp.Dense(weight, bias, relu=False)]
            for body, (weight, bias) in zip(bodies, heads, strict=True)
        ]

    @torch.no_grad()
    def __call__(
        self, rollout: Rollout, whole: Batch, lr: float, rng: np.random.Generator
    ) -> Tensor:
        settings, (steps, copies), every = self._settings, rollout.value.shape, []
        obs = {name: torch.from_numpy(x).flatten(0, 1) for name, x in rollout.obs.items()}
        inputs = mlp.padded([part.numpy() for part in self._network.inputs.forward(obs).values()])
        columns = whole.action, whole.log_prob, whole.advantage, whole.returns, whole.weight
        legal = _NO_MASK if whole.legal is None else whole.legal.numpy()
        batch = (*(column.numpy() for column in columns), legal)
        for _ in range(settings.epochs):
            for (rows,) in minibatches(steps, copies, 1, settings.minibatch, rng):
                rows.sort()  # as memory is read far more quickly in order
                # The rows that fill the last block get no gradient.
                x = inputs.take(np.resize(rows, len(rows) + -len(rows) % mlp.ROWS), axis=0)
                gradients, terms = self._gradients(x, batch, rows)
                self._optimiser.apply_arrays(gradients, lr)
                every.append(terms)
        return torch.from_numpy(np.concatenate(every, axis=1))

    def _gradients(
        self, x: np.ndarray, batch: tuple[np.ndarray, ...], rows: np.ndarray
    ) -> tuple[dict[Tensor, np.ndarray], np.ndarray]:
        settings, distribution = self._settings, self._network.distribution
        self._load()
        heads = [mlp.forward(stack, x) for stack in self._stacks]
        slopes = [np.zeros_like(head) for head in heads]
        by_log_std, terms = kernels.loss_gradient(
            (heads[0], heads[-1], distribution.size * settings.shared),
            (slopes[0], slopes[-1]),
            (distribution.layout.sizes, distribution.log_deviation.detach().numpy()),
            batch,
            rows,
            (float(settings.clip), float(settings.value_weight), float(settings.entropy)),
        )
        found: dict[Tensor, np.ndarray] = {distribution.log_deviation: by_log_std}
        for stack, slope in zip(self._stacks, slopes, strict=True):
            mlp.backward(stack, slope, found)
        if settings.shared:
            (policy, value), (weight, bias) = self._heads, map(found.pop, self._joint)
            size = distribution.size
            found |= {policy.weight: weight[:size], policy.bias: bias[:size]}
            found |= {value.weight: weight[size:], value.bias: bias[size:]}
        return found, terms

    def _load(self) -> None:
        if self._settings.shared:
            torch.cat([head.weight for head in self._heads], out=self._joint[0])
            torch.cat([head.bias for head in self._heads], out=self._joint[1])
        mlp.load(*self._stacks)
