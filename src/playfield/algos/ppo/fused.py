"""PPO on a small dense network without autograd, whose dispatch costs more than the sums.

The weights stay torch's own, so saving, the optimiser and the agent file are the usual ones.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from playfield.algos.common.rollouts import Rollout, minibatches
from playfield.algos.ppo import kernels
from playfield.algos.ppo.rollout import Collector
from playfield.algos.ppo.update import Updater
from playfield.core.game import Arrays
from playfield.games.transforms.view import View
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.cpu.actor import CompiledActor
from playfield.nets.distribution import IMPOSSIBLE
from playfield.nets.preprocess import RunningNorm

_BATCH_COLUMNS = ("raw", "log_chance", "advantage", "target", "weight")


def can_fuse(network: ActorCritic, view: View) -> bool:
    shape = network.settings
    return (
        (shape.shared and shape.activation == "relu" and shape.policy_gain == 1)
        and not (shape.layer_norm or shape.centre or network.memory_size or network.is_own)
        and not (shape.distributional or shape.combinations != 1)
        and [type(stage) for stage in network.inputs] == [RunningNorm]
        and view.settings.normalise
        and is_one_choice(view)
        and network.value_head.weight.is_cpu
    )


def is_one_choice(view: View) -> bool:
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
    """The log chances and the chances, [options, rows] each."""
    if legal is not None:
        logits = np.ascontiguousarray(np.where(legal.T, logits, np.float32(IMPOSSIBLE)))
    shifted = logits - logits.max(axis=0)
    odds = np.exp(shifted)
    total = odds.sum(axis=0)
    return shifted - np.log(total), odds / total


class FusedCollector(Collector):
    _compile: Callable[[ActorCritic], FusedNetwork | CompiledActor] = FusedNetwork

    def play(self, length: int, done: float) -> tuple[Rollout, dict[str, float]]:
        self._fused = self._compile(self._network)
        return super().play(length, done)

    @np.errstate(invalid="ignore")  # the caller reports outputs that are not finite
    def _choose(self, obs: Arrays, facts: Arrays, uniform: np.ndarray) -> Arrays:
        outputs = self._fused.outputs(obs)
        raw = kernels.draw(_softmax(outputs[:-1], facts.get("legal"))[1], uniform[:, 0])
        made = {"outputs": outputs[:-1].T, "value": outputs[-1], "raw": raw[:, None]}
        return made | {"memory": self._memory.numpy()}

    def _value(self, obs: Arrays, memory: Tensor, fresh: Tensor) -> np.ndarray:
        return np.asarray(self._fused.outputs(obs)[-1])


class CompiledCollector(FusedCollector):
    _compile = CompiledActor


class FusedUpdater(Updater):
    @np.errstate(invalid="ignore")  # the optimiser reports gradients that are not finite
    def _descend(self, targets: Rollout, lr: float) -> tuple[Tensor, ...]:
        settings, columns, network = self._settings, targets.columns, FusedNetwork(self._network)
        steps, copies = columns["target"].shape
        (obs,) = (part.reshape(steps * copies, -1) for part in targets.obs.values())
        table = np.stack([columns[name].ravel() for name in _BATCH_COLUMNS], axis=1)
        masks = columns["legal"].reshape(len(obs), -1) if "legal" in columns else None
        every = []
        for _ in range(settings.epochs):
            for (rows,) in minibatches(steps, copies, 1, settings.minibatch, self._rng):
                rows.sort()  # as memory is read far more quickly in order
                seen = network.activations(obs, rows)
                gradient, parts = kernels.loss_gradient(
                    seen[-1],
                    *_softmax(seen[-1][:-1], None if masks is None else masks[rows]),
                    table.take(rows, axis=0),
                    settings.clip,
                    settings.value_weight,
                    settings.entropy,
                )
                self._optimiser.apply_gradients(network.gradients(seen, gradient), lr)
                every.append(parts)
        return tuple(torch.from_numpy(np.concatenate(every, axis=1)))
