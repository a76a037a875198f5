from dataclasses import dataclass

from playfield.algos.common.settings import EpsilonSettings, OptimSettings
from playfield.core.settings import setting

N_STEP_HELP = "Sum this many rewards before trusting the target network. 1 is off."
PRIORITISED_HELP = "Replay surprising steps more often (Schaul et al. 2016)."


@dataclass(frozen=True, kw_only=True)
class ReplaySettings(EpsilonSettings, OptimSettings):
    rollout: int = setting(
        8, "Steps that each copy plays between two spells of learning.", 1, 10**6
    )
    minibatch: int = setting(128, "Steps in each gradient step.", 1, 65_536)
    sequence: int = setting(8, "With memory: how many steps back it can learn to recall.", 1, 1000)
    buffer: int = setting(100_000, "Steps kept for replay.", 1, 10**12)
    learn_after: int = setting(1000, "Steps of random play before learning starts.", 0, 10**12)
    update_every: float = setting(16.0, "Steps played for each gradient step.", 0.01, 10**6)
    target_every: int = setting(1000, "Steps between copies to the target network.", 1, 10**12)
    n_step: int = setting(1, N_STEP_HELP, 1, 1000)
    prioritised: bool = setting(False, PRIORITISED_HELP)
    priority_power: float = setting(0.5, "How strongly surprise counts: the paper's alpha.", 0, 1)
    correction: float = setting(
        0.4, "How much of that bias is undone at the start: the paper's beta. It rises to 1.", 0, 1
    )
