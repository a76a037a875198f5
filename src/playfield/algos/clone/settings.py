from dataclasses import dataclass

from playfield.algos.common.settings import RolloutSettings
from playfield.core.settings import setting
from playfield.nets.settings import TorsoSettings


@dataclass(frozen=True, kw_only=True)
class CloneSettings(RolloutSettings, TorsoSettings):
    reuse: float = setting(
        16.0, "Examples that the pupil learns from, for each step that it plays.", 0.01, 10**4
    )
    held_out: float = setting(
        0.1, "The share of the recorded games that are only used to test the pupil.", 0, 0.5
    )
    buffer: int = setting(
        200_000, "With --teacher, the labelled steps that are kept.", 1, 10**12, usual="buffer_size"
    )
    deviation: float = setting(
        0.1,
        "The noise of continuous actions in training, where their bounds are -1 and 1.",
        1e-4,
        100,
    )
    greedy: bool = setting(
        True,
        "The saved agent takes its likeliest action, not a sampled one.",
        usual="deterministic",
    )
