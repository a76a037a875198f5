"""Settings that several learners share. This module imports without torch."""

from dataclasses import dataclass
from typing import Literal

from playfield.core.settings import setting

_MOST_THREADS, _LEAST_SMALL_SHARE = 8, 128
GAMMA_HELP = "Discount. The agent looks about 1 / (1 - gamma) steps ahead."


@dataclass(frozen=True, kw_only=True)
class GradientSettings:
    """Of any learner that follows gradients."""

    minibatch: int = setting(
        256, "Steps in each gradient step, roughly.", 1, 10**8, usual="batch_size, minibatch_size"
    )
    lr: float = setting(0.001, "Learning rate.", 0, 10**9, usual="learning_rate, policy_lr, q_lr")
    optimiser: Literal["muon", "adam", "rmsprop"] = setting(
        "muon",
        "muon has the hidden layers, and Adam the rest. rmsprop is the DQN paper's.",
        usual="optimizer",
    )
    muon_ratio: float = setting(5.0, "Muon's rate, as a multiple of lr.", 0, 1000)
    muon_every: int = setting(
        1, "Gradient steps that share one whitening, which is most of Muon's cost.", 1, 1000
    )
    decay: float = setting(
        0.0, "Muon's weight decay, as a multiple of its rate.", 0, 100, usual="weight_decay"
    )
    schedule: Literal["linear", "late", "constant"] = setting(
        "linear",
        "linear takes the rate down to 0. late does so in the budget's second half.",
        usual="anneal_lr, lr_schedule",
    )
    warmup: int = setting(
        0, "Steps over which the rate rises from 0.", 0, 10**12, usual="warmup_steps"
    )
    max_grad_norm: float = setting(0.5, "Gradients are shrunk to at most this norm.", 1e-6, 10**9)
    bfloat16: bool = setting(
        False, "Multiply in bfloat16 while learning, where the CPU has it and it is quicker."
    )

    def threads(self, cores: int, images: bool) -> int:
        """How many threads to learn with. Dense networks this small gain nothing from a second."""
        most = _MOST_THREADS if images else 1
        if getattr(self, "network", "") == "small":  # or handing out shares takes the longest
            most = min(most, max(2, self.minibatch // _LEAST_SMALL_SHARE))
        return max(1, min(cores, most))

    def lr_at(self, steps: int, done: float) -> float:
        lr = self.lr * min(1.0, steps / max(1, self.warmup))
        left = max(0.0, 1 - done)
        return lr * {"linear": left, "late": min(1.0, 2 * left), "constant": 1.0}[self.schedule]


@dataclass(frozen=True, kw_only=True)
class RolloutSettings(GradientSettings):
    """Of a learner that plays a few steps, then follows gradients."""

    rollout: int = setting(
        32, "Steps that each copy plays between two updates.", 1, 10**6, usual="n_steps, num_steps"
    )
    sequence: int = setting(
        32,
        "With memory: how many steps back it can learn to recall.",
        1,
        10**6,
        usual="bptt_horizon",
    )
    overlap: bool = setting(
        False,
        "Play each rollout while learning from the one before, one update behind.",
        usual="async_rl",
    )

    def threads(self, cores: int, images: bool) -> int:
        return super().threads(cores // 2 if self.overlap else cores, images)


@dataclass(frozen=True, kw_only=True)
class OptimSettings(RolloutSettings):
    """Of one that learns from rewards."""

    gamma: float = setting(0.99, GAMMA_HELP, 0, 1)


@dataclass(frozen=True, kw_only=True)
class EpsilonSettings:
    epsilon_start: float = setting(
        1.0,
        "The chance of a random action, at the start.",
        0,
        1,
        usual="exploration_initial_eps, start_e",
    )
    epsilon_end: float = setting(
        0.02, "The same, once it has fallen.", 0, 1, usual="exploration_final_eps, end_e"
    )
    explore: float = setting(
        0.2, "The share of the budget over which it falls.", 0, 1, usual="exploration_fraction"
    )

    def epsilon(self, done: float) -> float:
        fallen = min(1.0, done / self.explore) if self.explore else 1.0
        return self.epsilon_start + fallen * (self.epsilon_end - self.epsilon_start)


NORMALISE_HELP = "Learn values in a unit that follows the largest return so far."
GREEDY_HELP = "The saved agent always takes its best action. If false, it keeps epsilon_end."
