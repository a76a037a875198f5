"""PPO's update (Schulman et al. 2017): a few passes of the clipped loss over one rollout."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.optimiser import Optimiser
from playfield.algos.common.preconditioner import Preconditioner
from playfield.algos.common.returns import RewardNormaliser, gae
from playfield.algos.common.rollouts import Rollout, Tensors, iterate_minibatches
from playfield.algos.ppo.settings import PPOSettings
from playfield.core.state import Tree
from playfield.nets.actor_critic import ActorCritic

METRICS = ("policy_loss", "value_loss", "entropy", "kl", "clipped")


def clipped_loss(log_ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """The negative of PPO's objective for each step, given log(new chance / old chance)."""
    ratio = log_ratio.exp()
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)


class Updater:
    def __init__(
        self, network: ActorCritic, settings: PPOSettings, copies: int, seed: int, ranks: Any = None
    ) -> None:
        self._network, self._settings, self._ranks = network, settings, ranks
        if ranks:
            network.load_state_dict(ranks.announce(network.state_dict()))
        self._device = network.value_head.weight.device
        self._optimiser = Optimiser(network, settings, ranks)
        self._preconditioner = Preconditioner(network, settings.precondition)
        self._scale = RewardNormaliser(copies, settings.gamma)
        self._rng = np.random.default_rng(seed)

    def learn(self, rollout: Rollout, lr: float) -> dict[str, float]:
        settings = self._settings
        self._network.inputs.observe(rollout.obs)
        parts = self._descend(Rollout(rollout.obs, self._targets(rollout)), lr)
        with torch.no_grad():
            if self._ranks:
                self._ranks.average(self._statistics())
                self._ranks.average([torch.from_numpy(self._scale.moments)])
            *losses, log_ratio = parts
            change = log_ratio.expm1()
            values = (*losses, change - log_ratio, (change.abs() > settings.clip).float())
            return {name: float(v.mean()) for name, v in zip(METRICS, values, strict=True)}

    def _descend(self, targets: Rollout, lr: float) -> tuple[Tensor, ...]:
        """Take every gradient step. Gives the parts of the loss, for every step of every pass."""
        settings, every = self._settings, []
        with self._preconditioner.watching():
            for obs, batch in iterate_minibatches(
                targets, settings, settings.epochs, self._rng, self._device
            ):
                loss, parts = self._loss(obs, batch)
                self._optimiser.apply_gradients(self._preconditioner.gradients(loss), lr)
                every.append(torch.stack(parts).detach())
        return tuple(torch.cat(every, dim=1))

    def _statistics(self) -> list[Tensor]:
        """Those that the network keeps of its inputs and features."""
        saved = self._network.state_dict()
        return [buffer for name, buffer in self._network.named_buffers() if name in saved]

    def _targets(self, rollout: Rollout) -> dict[str, np.ndarray]:
        settings, played = self._settings, rollout.columns
        reward, terminated, truncated = played["reward"], played["terminated"], played["truncated"]
        if settings.normalise_reward:
            reward = self._scale(reward, terminated | truncated)
        advantage = gae(
            reward,
            played["value"],
            played["next_value"],
            terminated,
            truncated,
            gamma=settings.gamma,
            lam=settings.lam,
        )
        real = advantage[played["moved"]] if played["moved"].any() else advantage
        targets = {
            "target": advantage + played["value"],
            "advantage": (advantage - real.mean()) / (real.std() + settings.advantage_floor),
            "weight": played["moved"],
        }
        kept = ("raw", "log_chance", "fresh", "memory", "legal", "outputs")
        return {name: array.astype(np.float32) for name, array in targets.items()} | {
            name: played[name] for name in kept if name in played
        }

    def _loss(self, obs: Tensors, batch: Tensors) -> tuple[Tensor, tuple[Tensor, ...]]:
        settings = self._settings
        outputs, value_loss = self._network.forward_with_value_loss(
            batch["target"], obs, batch["memory"], batch["fresh"]
        )
        distribution, legal = self._network.distribution, batch.get("legal")
        log_prob, entropy = distribution.log_prob_entropy(outputs, legal, batch["raw"])
        log_ratio = log_prob - batch["log_chance"]
        policy_loss = clipped_loss(log_ratio, batch["advantage"], settings.clip)
        total = policy_loss.add(value_loss, alpha=settings.value_weight)
        total = total.sub(entropy, alpha=settings.entropy)
        if settings.kl_weight:
            drift = distribution.kl(batch["outputs"], outputs, legal)
            total = total.add(drift, alpha=settings.kl_weight)
        return (total * batch["weight"]).mean(), (policy_loss, value_loss, entropy, log_ratio)

    def state(self) -> Tree:
        return {
            "optimiser": self._optimiser.state(),
            "preconditioner": self._preconditioner.state(),
            "reward_scale": self._scale.state(),
            "random": dict(self._rng.bit_generator.state),
        }

    def restore(self, state: Tree) -> None:
        self._optimiser.restore(state["optimiser"])
        self._preconditioner.restore(state.get("preconditioner", {}))
        self._scale.restore(state["reward_scale"])
        self._rng.bit_generator.state = state["random"]
