from dataclasses import dataclass
from typing import Literal

from playfield.agents.settings import NetworkSettings
from playfield.core.settings import setting

_MOST_THREADS = 8


@dataclass(frozen=True, kw_only=True)
class PPOSettings(NetworkSettings):
    rollout: int = setting(32, "Steps that each copy plays between two updates.", 1, 10**6)
    epochs: int = setting(
        4, "Passes over each rollout. More learns more, and takes longer.", 1, 1000
    )
    minibatch: int = setting(256, "Steps in each gradient step, roughly.", 1, 10**8)
    sequence: int = setting(
        32, "With memory: how many steps back it can learn to recall.", 1, 10**6
    )
    gamma: float = setting(
        0.99, "Discount. The agent looks about 1 / (1 - gamma) steps ahead.", 0, 1
    )
    lam: float = setting(0.95, "GAE's lambda. Lower trusts the value function sooner.", 0, 1)
    clip: float = setting(0.2, "How far one update may change an action's chance.", 0.001, 10)
    entropy: float = setting(0.01, "Weight of the bonus for staying random.", 0, 100)
    value_weight: float = setting(1.0, "Weight of the value function's squared error.", 0, 1000)
    advantage_floor: float = setting(
        0.05,
        "Added to the advantages' deviation, so that a rollout with no reward stays quiet.",
        1e-8,
        1000,
    )
    normalise_reward: bool = setting(True, "Scale rewards by the deviation of their returns.")
    deviation: float = setting(
        0.6, "The starting noise of continuous actions, where their bounds are -1 and 1.", 1e-4, 100
    )
    lr: float = setting(0.001, "Learning rate.", 0, 10**9)
    optimiser: Literal["muon", "adam"] = setting(
        "muon", "For the hidden layers. Adam has the rest."
    )
    muon_ratio: float = setting(5.0, "Muon's rate, as a multiple of lr.", 0, 1000)
    decay: float = setting(0.0, "Muon's weight decay, as a multiple of its rate.", 0, 100)
    schedule: Literal["linear", "constant"] = setting("linear", "linear takes the rate down to 0.")
    warmup: int = setting(0, "Steps over which the rate rises from 0.", 0, 10**12)
    max_grad_norm: float = setting(0.5, "Gradients are shrunk to at most this norm.", 1e-6, 10**9)
    overlap: bool = setting(
        False, "Play each rollout while learning from the one before, one update behind."
    )
    greedy: bool = setting(True, "The saved agent takes its likeliest action, not a sampled one.")

    def threads(self, cores: int, pictures: bool) -> int:
        """How many threads to learn with. Dense networks this small gain nothing from a second."""
        share = cores // 2 if self.overlap else cores
        return max(1, min(share, _MOST_THREADS)) if pictures else 1
