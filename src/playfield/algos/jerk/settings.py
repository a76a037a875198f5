from dataclasses import dataclass

from playfield.core.settings import setting


@dataclass(frozen=True, kw_only=True)
class JerkSettings:
    replay: float = setting(
        0.25, "The chance of replaying the best solution, to which the budget spent is added.", 0, 1
    )
    run_steps: int = setting(100, "The length of a run to the right.", 1, 10**6)
    back_steps: int = setting(70, "The length of a retreat to the left.", 1, 10**6)
    back_below: float = setting(0.0, "Retreat after a run that earned this or less.")
    jump: float = setting(0.1, "The chance that a step starts a jump.", 0, 1)
    jump_steps: int = setting(4, "Steps for which a jump is held.", 1, 10**6)
    jump_button: str = setting("B", "The button that jumps.")
    queue: bool = setting(
        False, "Instead, play the best game's paying presses, then go on as hold-right."
    )
    solutions: int = setting(100, "Solutions kept for each level. The worst makes way.", 1, 10**5)
    rollout: int = setting(
        64, "Steps that each copy plays between two reports.", 1, 10**6, usual="n_steps, num_steps"
    )

    def threads(self, cores: int, images: bool) -> int:
        return 1
