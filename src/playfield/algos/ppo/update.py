"""PPO's update (Schulman et al. 2017): a few passes of the clipped loss over one rollout."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from playfield.agents.actor_critic import ActorCritic
from playfield.agents.tensors import to_torch
from playfield.algos.optimiser import Optimiser
from playfield.algos.ppo.rollout import Rollout
from playfield.algos.ppo.settings import PPOSettings
from playfield.algos.returns import RewardScale, gae
from playfield.core.state import Tree

METRICS = ("policy_loss", "value_loss", "entropy", "kl", "clipped")


def clipped_loss(log_ratio: Tensor, advantage: Tensor, clip: float) -> Tensor:
    """The negative of PPO's objective for each step, given log(new chance / old chance)."""
    ratio = log_ratio.exp()
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)


def minibatches(
    steps: int, copies: int, length: int, size: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Indices [length, n] into a flattened [steps, copies] rollout. Each column is consecutive
    steps of one copy, and together they cover the rollout."""
    starts = np.minimum(np.arange(0, steps, length), steps - length)
    firsts = rng.permutation((starts[:, None] * copies + np.arange(copies)).ravel())
    count = min(len(firsts), max(1, round(len(firsts) * length / size)))
    for share in np.array_split(firsts, count):
        yield share + copies * np.arange(length)[:, None]


class Updater:
    def __init__(self, network: ActorCritic, settings: PPOSettings, copies: int, seed: int) -> None:
        self._network, self._settings = network, settings
        self._device = network.value_head.weight.device
        learning = [p for p in network.parameters() if p.requires_grad]
        hidden = [p for p in network.towers.parameters() if p.requires_grad and p.ndim >= 2]
        matrices = hidden if settings.optimiser == "muon" else []
        self._optimiser = Optimiser(learning, matrices, settings.muon_ratio, settings.decay)
        self._scale = RewardScale(copies, settings.gamma)
        self._rng = np.random.default_rng(seed)

    def learn(self, rollout: Rollout, rate: float) -> dict[str, float]:
        settings, (steps, copies) = self._settings, rollout.columns["moved"].shape
        self._network.observe(rollout.obs)
        obs, columns = (
            {name: tensor.flatten(0, 1) for name, tensor in to_torch(arrays, self._device).items()}
            for arrays in (rollout.obs, self._targets(rollout))
        )
        length = min(settings.sequence, steps) if self._network.memory_size else 1
        for _ in range(settings.epochs):
            for indices in minibatches(steps, copies, length, settings.minibatch, self._rng):
                flat = torch.from_numpy(indices.ravel()).to(self._device)
                loss, parts = self._loss(_pick(obs, flat), _pick(columns, flat), length)
                self._optimiser.step(loss, rate, settings.max_grad_norm)
        with torch.no_grad():
            *losses, log_ratio = parts
            change = log_ratio.expm1()
            values = (*losses, change - log_ratio, (change.abs() > settings.clip).float())
            return {name: float(v.mean()) for name, v in zip(METRICS, values, strict=True)}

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
        kept = ("raw", "log_chance", "fresh", "memory", "legal")
        return {name: array.astype(np.float32) for name, array in targets.items()} | {
            name: played[name] for name in kept if name in played
        }

    def _loss(
        self, obs: dict[str, Tensor], batch: dict[str, Tensor], length: int
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        settings, fresh = self._settings, batch["fresh"].view(length, -1)
        outputs, value, _ = self._network.forward(obs, batch["memory"][: fresh.shape[1]], fresh)
        log_chance, entropy = self._network.distribution.judge(
            outputs, batch.get("legal"), batch["raw"]
        )
        log_ratio = log_chance - batch["log_chance"]
        policy_loss = clipped_loss(log_ratio, batch["advantage"], settings.clip)
        value_loss = (value - batch["target"]).square()
        total = policy_loss.add(value_loss, alpha=settings.value_weight)
        total = total.sub(entropy, alpha=settings.entropy)
        return (total * batch["weight"]).mean(), (policy_loss, value_loss, entropy, log_ratio)

    def state(self) -> Tree:
        return {
            "optimiser": self._optimiser.state(),
            "reward_scale": self._scale.state(),
            "random": dict(self._rng.bit_generator.state),
        }

    def restore(self, state: Tree) -> None:
        self._optimiser.restore(state["optimiser"])
        self._scale.restore(state["reward_scale"])
        self._rng.bit_generator.state = state["random"]


def _pick(tensors: dict[str, Tensor], indices: Tensor) -> dict[str, Tensor]:
    return {name: tensor.index_select(0, indices) for name, tensor in tensors.items()}
