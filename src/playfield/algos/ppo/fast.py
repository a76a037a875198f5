"""PPO on a small dense network without autograd, whose dispatch costs more than the sums.

The weights stay torch's own, so saving, the optimiser and the agent file are the usual ones.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from playfield.algos.common.actors import SamplingActor
from playfield.algos.common.on_policy import Rollout, minibatches
from playfield.algos.common.optimiser import Optimiser
from playfield.algos.common.settings import OptimSettings
from playfield.algos.ppo import kernels
from playfield.algos.ppo.batch import Batch
from playfield.algos.ppo.settings import PPOSettings
from playfield.core.game import Arrays
from playfield.core.settings import supports
from playfield.games.transforms.view import View
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.cpu.actor import CompiledActor, can_compile
from playfield.nets.distribution import IMPOSSIBLE
from playfield.nets.preprocess import RunningNorm

_OUTSIDE_THE_UPDATE = (
    *OptimSettings.__dataclass_fields__,
    *("lam", "advantage_floor", "normalise_reward", "persistence", "greedy", "temperature"),
)
_UNUSED_BY_A_DENSE_NETWORK = ("network", "channels", "pad", "waves", "memory_size", "deviation")


def can_fuse(settings: PPOSettings, network: ActorCritic, view: View) -> bool:
    free = ("hidden", "epochs", "clip", "entropy", "value_weight", "centre_offset")
    return (
        supports(
            settings,
            PPOSettings,
            (*free, *_OUTSIDE_THE_UPDATE, *_UNUSED_BY_A_DENSE_NETWORK),
            fused=True,
            shared=True,
            activation="relu",
            layer_norm=False,
            memory="none",
            centre=False,
            policy_gain=1,
            combinations=1,
            distributional=False,
            kl_weight=0,
            precondition=False,
        )
        and [type(stage) for stage in network.inputs] == [RunningNorm]
        and view.settings.normalise
        and _is_one_choice(view)
        and (network.device.type, network.is_own) == ("cpu", False)
    )


def quickest_actor(settings: PPOSettings, network: ActorCritic, view: View) -> type[SamplingActor]:
    if can_compile(network) and _is_one_choice(view):
        return _ImageActor
    return _FusedActor if can_fuse(settings, network, view) else SamplingActor


def _is_one_choice(view: View) -> bool:
    return view.actions.width == len(view.actions.sizes) == 1


def _weights(layer: nn.Linear) -> tuple[np.ndarray, np.ndarray]:
    return layer.weight.detach().numpy(), layer.bias.detach().numpy()


class FusedNetwork:
    """Follows the network's weights, but keeps the statistics of its input as they are now."""

    def __init__(self, network: Any) -> None:
        numbers = network.inputs[0]
        self._standard = numbers.mean.numpy().copy(), numbers.scale.numpy()
        self._layers = [part for part in network.towers.modules() if isinstance(part, nn.Linear)]
        self._heads = (network.policy_head, network.value_head)
        self._hidden = [_weights(layer) for layer in self._layers]
        self._last = [_weights(head) for head in self._heads]

    def _head(self) -> Iterator[np.ndarray]:
        """The weight and bias of both heads as one layer."""
        return map(np.concatenate, zip(*self._last, strict=True))

    def activations(self, obs: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
        """Of every layer, from the input to the logits with the value below them."""
        seen = [kernels.gather(obs, rows, *self._standard)]
        for weights in self._hidden:
            seen.append(kernels.forward(*weights, seen[-1], True))
        return [*seen, kernels.forward(*self._head(), seen[-1], False)]

    def outputs(self, obs: Arrays) -> np.ndarray:
        (numbers,) = obs.values()
        return self.activations(numbers, np.arange(len(numbers)))[-1]

    def gradients(self, seen: list[np.ndarray], gradient: np.ndarray) -> dict[Tensor, Tensor]:
        """Of each parameter, from the gradient at the last of the activations."""
        (policy, value), (above, _) = self._heads, self._head()
        weight, bias = kernels.weight_gradients(seen[-2], gradient)
        found = {policy.weight: weight[:-1], policy.bias: bias[:-1]}
        found |= {value.weight: weight[-1:], value.bias: bias[-1:]}
        for depth, layer in reversed(list(enumerate(self._layers))):
            gradient = kernels.backward(above, seen[depth + 1], gradient)
            found[layer.weight], found[layer.bias] = kernels.weight_gradients(seen[depth], gradient)
            above, _ = self._hidden[depth]
        return {parameter: torch.from_numpy(array) for parameter, array in found.items()}


def _softmax(logits: np.ndarray, legal: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The log-probabilities and the probabilities, [options, rows] each."""
    if legal is not None:
        logits = np.ascontiguousarray(np.where(legal.T, logits, np.float32(IMPOSSIBLE)))
    shifted = logits - logits.max(axis=0)
    odds = np.exp(shifted)
    total = odds.sum(axis=0)
    return shifted - np.log(total), odds / total


class _FusedActor(SamplingActor):
    _compile: Callable[[ActorCritic], FusedNetwork | CompiledActor] = FusedNetwork

    def begin_rollout(self, length: int, done: float) -> None:
        self._compiled = self._compile(self._network)
        super().begin_rollout(length, done)

    @np.errstate(invalid="ignore")  # the caller reports outputs that are not finite
    def _sample(
        self, obs: Arrays, legal: np.ndarray | None, fresh: np.ndarray, uniform: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        outputs = self._compiled.outputs(obs)
        action = kernels.draw(_softmax(outputs[:-1], legal)[1], uniform[:, 0])
        return action[:, None], outputs[-1], outputs[:-1].T

    def value(
        self, obs: Arrays, legal: np.ndarray | None, fresh: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        return np.asarray(self._compiled.outputs({name: x[rows] for name, x in obs.items()})[-1])


class _ImageActor(_FusedActor):
    _compile = CompiledActor


@np.errstate(invalid="ignore")  # the optimiser reports gradients that are not finite
def update(
    network: ActorCritic,
    optimiser: Optimiser,
    rollout: Rollout,
    batch: Batch,
    settings: PPOSettings,
    lr: float,
    rng: np.random.Generator,
) -> Tensor:
    """As `PPO._update`."""
    fused, (steps, copies), every = FusedNetwork(network), rollout.value.shape, []
    (obs,) = (part.reshape(steps * copies, -1) for part in rollout.obs.values())
    columns = batch.action[:, 0], batch.log_prob, batch.advantage, batch.returns, batch.weight
    table = np.stack([column.numpy() for column in columns], axis=1)
    masks = None if batch.legal is None else batch.legal.numpy()
    for _ in range(settings.epochs):
        for (rows,) in minibatches(steps, copies, 1, settings.minibatch, rng):
            rows.sort()  # as memory is read far more quickly in order
            seen = fused.activations(obs, rows)
            gradient, terms = kernels.loss_gradient(
                seen[-1],
                *_softmax(seen[-1][:-1], None if masks is None else masks[rows]),
                table.take(rows, axis=0),
                settings.clip,
                settings.value_weight,
                settings.entropy,
            )
            optimiser.apply_gradients(fused.gradients(seen, gradient), lr)
            every.append(terms)
    return torch.from_numpy(np.concatenate(every, axis=1))
