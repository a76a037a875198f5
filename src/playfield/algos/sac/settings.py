from dataclasses import dataclass

from playfield.algos.common.replay.settings import ReplaySettings
from playfield.core.errors import BadInputError
from playfield.core.settings import setting
from playfield.nets.settings import TorsoSettings


@dataclass(frozen=True, kw_only=True)
class SACSettings(ReplaySettings, TorsoSettings):
    critics: int = setting(
        2, "Q networks. The lowest of them is believed.", 1, 10, usual="n_critics"
    )
    atoms: int = setting(
        64, "The values over which a critic learns the return's distribution.", 2, 1000
    )
    tau: float = setting(
        0.01, "How far the target critics move towards the critics at each gradient step.", 1e-6, 1
    )
    actor_every: int = setting(
        2,
        "Gradient steps of the critics for each of the actor.",
        1,
        1000,
        usual="policy_frequency, policy_delay",
    )
    alpha: float = setting(
        0.01,
        "The starting weight of the entropy bonus, which is then learned.",
        1e-8,
        100,
        usual="ent_coef",
    )
    target_entropy: float = setting(
        -0.5, "The entropy that it is steered to, for each number in an action.", -100, 0.69
    )
    persistence: float = setting(
        16.0,
        "For the first 30% of the budget, copies hold their noise for up to about this many steps.",
        1,
        10**6,
        usual="use_sde",
    )
    greedy: bool = setting(
        True, "The saved agent takes its mean action, not a sampled one.", usual="deterministic"
    )
    fused: bool = setting(
        True, "Use compiled gradients in place of autograd, for dense ReLU networks."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.memory != "none":
            raise BadInputError("sac has no memory. Use --algo ppo, or give it --game.stack.")
