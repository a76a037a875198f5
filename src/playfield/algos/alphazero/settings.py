from dataclasses import dataclass

from playfield.algos.common.settings import GradientSettings
from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.core.settings import setting
from playfield.nets.settings import TorsoSettings


@dataclass(frozen=True, kw_only=True)
class AlphaZeroSettings(GradientSettings, TorsoSettings):
    simulations: int = setting(
        32,
        "Simulations of the search, for each move in training.",
        2,
        limits.SIMULATIONS,
        usual="num_simulations",
    )
    play_simulations: int = setting(
        600, "The same, for each move of the saved agent.", 0, limits.SIMULATIONS
    )
    lam: float = setting(
        0.8,
        "The value learns from later searches, each counting this much of the one before.",
        0,
        1,
    )
    value_weight: float = setting(
        1.0, "Weight of the value function's loss.", 0, 1000, usual="vf_coef"
    )
    opening: int = setting(
        30,
        "Half of the games begin with up to this many random moves, short of proven blunders.",
        0,
        1000,
    )
    reuse: float = setting(4.0, "How often each position is learned from, on average.", 0.01, 1000)
    window: float = setting(0.3, "Learn from only this newest share of the positions.", 0.001, 1)
    buffer: int = setting(
        500_000, "Positions kept for replay, at most.", 1000, 10**12, usual="buffer_size"
    )
    symmetries: bool = setting(
        True, "Also learn from the mirrored and turned boards that are found to play alike."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.memory != "none":
            raise BadInputError("alphazero has no memory. Use --algo ppo for --algo.memory.")

    def threads(self, cores: int, images: bool) -> int:
        """Each searches a share of the games."""
        return cores

    @property
    def cost_of_play(self) -> float:
        """Of a move of the saved agent's, beside one in training."""
        return max(1.0, self.play_simulations / self.simulations)
