from dataclasses import dataclass

from playfield.algos.common.settings import OptimSettings
from playfield.core.settings import setting
from playfield.nets.settings import NetworkSettings


@dataclass(frozen=True, kw_only=True)
class PPOSettings(OptimSettings, NetworkSettings):
    epochs: int = setting(
        4,
        "Passes over each rollout. More learns more, and takes longer.",
        1,
        1000,
        usual="n_epochs, update_epochs",
    )
    lam: float = setting(
        0.95, "GAE's lambda. Lower trusts the value function sooner.", 0, 1, usual="gae_lambda"
    )
    value_lam: float | None = setting(
        None, "The same for the value function's own targets. By default, lam.", 0, 1
    )
    subsample: float = setting(
        1.0,
        "Learn from only this share of each rollout, favouring the steps of large advantage. "
        "A network with memory needs them all.",
        0.01,
        1,
        usual="advantage filtering",
    )
    clip: float = setting(
        0.2,
        "How far one update may change an action's chance.",
        0.001,
        10,
        usual="clip_range, clip_coef",
    )
    kl_weight: float = setting(
        0.0,
        "Weight of the penalty for moving away from the policy that played.",
        0,
        1000,
        usual="kl_coef",
    )
    entropy: float = setting(
        0.01, "Weight of the bonus for staying random.", 0, 100, usual="ent_coef"
    )
    value_weight: float = setting(
        1.0, "Weight of the value function's loss.", 0, 1000, usual="vf_coef"
    )
    advantage_floor: float = setting(
        0.05,
        "Added to the advantages' deviation, so that a rollout with no reward stays quiet.",
        1e-8,
        1000,
    )
    normalise_reward: bool = setting(
        True, "Scale rewards by the deviation of their returns.", usual="norm_reward"
    )
    deviation: float = setting(
        0.6,
        "The starting noise of continuous actions, where their bounds are -1 and 1.",
        1e-4,
        100,
        usual="std_init, log_std_init",
    )
    persistence: float = setting(
        1.0,
        "For the first 30% of the budget, copies repeat their random draws, for 1 up to about this "
        "many steps, to explore. PPO treats the draws as fresh, which biases its gradient.",
        1,
        10**6,
    )
    greedy: bool = setting(
        True,
        "The saved agent takes its likeliest action, not a sampled one.",
        usual="deterministic",
    )
    temperature: float = setting(
        1.0, "When the saved agent samples, less than 1 favours its likelier actions.", 0.001, 1000
    )
    clone_updates: int | None = setting(
        None,
        "With --demos, gradient steps of cloning before it plays. By default 300 to 2,000, by the "
        "length of the recordings.",
        0,
        10**9,
    )
    clone_weight: float = setting(
        0.2, "With --demos, the weight of the cloning loss as it begins to play.", 0, 1000
    )
    clone_until: float = setting(
        0.5, "The share of the budget by which that weight has fallen to 0.", 0.001, 1000
    )
    precondition: bool = setting(
        False,
        "Teach the first dense layer as if its inputs were uncorrelated, if it has at most 4,096.",
        usual="K-FAC",
    )
    fused: bool = setting(
        True,
        "Use compiled gradients in place of autograd, where they can be: for dense ReLU networks "
        "with a plain loss.",
    )
