"""PPO from demonstrations: clone them, fit the value function to the clone, and then improve, with
a cloning loss that fades. That loss is on the demonstrations' own states, so the late parts of a
game are not forgotten before play gets there."""

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.demos import cloning_loss, labelled, observe_demos, store_demos
from playfield.algos.common.optimiser import Optimiser
from playfield.algos.context import Context
from playfield.algos.ppo.settings import PPOSettings
from playfield.core.checkpointed import Checkpointed
from playfield.nets.actor_critic import ActorCritic

_UPDATES_AN_ADVANCE = 50
_PASSES, _FEWEST_UPDATES, _MOST_UPDATES = 100, 300, 2000
_VALUE_ONLY = 0.05
"""The share of the budget in which advantages are ignored. A random value function's are noise."""


class Imitation(Checkpointed):
    def __init__(self, settings: PPOSettings, context: Context, network: ActorCritic) -> None:
        super().__init__()
        assert context.demos is not None
        self._settings, self._network = settings, network
        spec = labelled(context, network, settings.sequence)
        self._demos = store_demos(context.demos, context, spec, context.view.actions.unscaled)
        observe_demos(network, self._demos)
        self._rng = self.remember("random", np.random.default_rng(context.seed + 1))
        if (total := settings.clone_updates) is None:
            total = _PASSES * context.demos.steps // settings.minibatch
            total = min(max(total, _FEWEST_UPDATES), _MOST_UPDATES)
        self._total, self.updates = total, 0
        self.remember_numbers("updates")
        self._last_loss = torch.zeros(())

    @property
    def is_cloning(self) -> bool:
        return self.updates < self._total

    def clone(self, optimiser: Optimiser) -> dict[str, float]:
        """The next few gradient steps of the cloning that comes before any play."""
        total = self._total
        for _ in range(min(_UPDATES_AN_ADVANCE, total - self.updates)):
            optimiser.step(loss := self._loss(), self._settings.lr * (1 - self.updates / total))
            self.updates += 1
        return {"cloning_loss": float(loss.detach())}

    def weight(self, done: float) -> float:
        return self._settings.clone_weight * max(0.0, 1 - done / self._settings.clone_until)

    @staticmethod
    def trusts_advantages(done: float) -> bool:
        return done >= _VALUE_ONLY

    def add_to(self, loss: Tensor, done: float) -> Tensor:
        if not (weight := self.weight(done)):
            return loss
        self._last_loss = (cloning := self._loss()).detach()
        return torch.add(loss, cloning, alpha=weight)

    def metrics(self, done: float) -> dict[str, float]:
        return {"cloning_loss": float(self._last_loss)} if self.weight(done) else {}

    def _loss(self) -> Tensor:
        size = max(1, self._settings.minibatch // (1 if self.is_cloning else 2))
        return cloning_loss(self._network, self._demos.sample(size, 0, 1.0, self._rng))[0]
