from dataclasses import dataclass

from playfield.algos.common.settings import EpsilonSettings, OptimSettings
from playfield.core.settings import setting

PRIORITISED_HELP = "Prioritised replay: sample steps with a large TD error more often."


@dataclass(frozen=True, kw_only=True)
class ReplaySettings(OptimSettings):
    rollout: int = setting(
        8,
        "Steps that each copy plays between two spells of learning.",
        1,
        10**6,
        usual="train_freq",
    )
    minibatch: int = setting(128, "Steps in each gradient step.", 1, 65_536, usual="batch_size")
    sequence: int = setting(
        8, "With memory: how many steps back it can learn to recall.", 1, 1000, usual="bptt_horizon"
    )
    buffer: int = setting(100_000, "Steps kept for replay.", 1, 10**12, usual="buffer_size")
    learn_after: int = setting(
        1000, "Steps of random play before learning starts.", 0, 10**12, usual="learning_starts"
    )
    update_every: float = setting(
        32.0, "Steps played for each gradient step.", 0.01, 10**6, usual="train_frequency"
    )
    n_step: int = setting(
        3,
        "Sum this many rewards before trusting the target network. 1 is off.",
        1,
        1000,
        usual="multi_step, n_steps",
    )
    demo_share: float = setting(
        0.25, "With --demos, the share of each minibatch that is drawn from them.", 0.01, 0.9
    )
    shorten_horizon: bool = setting(
        False,
        "While games are short, lower gamma to look a third of the longest one ahead. Giving gamma "
        "turns this off.",
    )
    hindsight: float = setting(
        0.0,
        "In a game with goals, the share of steps that are learned from as if a goal that was "
        "reached later had been the one asked for. n-step is then 1.",
        0,
        1,
        usual="HerReplayBuffer, n_sampled_goal",
    )
    change_bonus: float = setting(
        1.0,
        "With hindsight, early in the run, a rare step that changes the achieved goal earns this "
        "many times what being at the goal does.",
        0,
        1000,
    )


@dataclass(frozen=True, kw_only=True)
class QLearningSettings(EpsilonSettings, ReplaySettings):
    target_every: int = setting(
        1000,
        "Steps between copies to the target network.",
        1,
        10**12,
        usual="target_update_interval, target_network_frequency",
    )
    prioritised: bool = setting(False, PRIORITISED_HELP, usual="prioritized_replay")
    priority_power: float = setting(0.5, "How strongly the TD error counts.", 0, 1, usual="alpha")
    correction: float = setting(
        0.4, "How much of that bias is undone at the start. It rises to 1.", 0, 1, usual="beta"
    )
