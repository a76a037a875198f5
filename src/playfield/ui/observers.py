"""What follows a game as it is played on one copy: the window, and numbered pictures."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from playfield.arena.play import PlayStep
from playfield.core.errors import BadInputError
from playfield.core.game import Arrays, GameSpec
from playfield.core.storage import writing
from playfield.ui.viewer import Viewer, action_name, bars_for


class Overlay:
    """Of the first agent, which moves on by one seat for each game."""

    def __init__(
        self,
        viewer: Viewer,
        spec: GameSpec,
        names: Sequence[str],
        typed: bool = False,
        rival_thoughts: Callable[[], Arrays] = dict,
    ) -> None:
        """`typed` says that a person is making the moves."""
        self._typed, self._rival_thoughts = typed, rival_thoughts
        self._viewer, self._spec, self._names = viewer, spec, names
        self._score, self._action, self._last = 0.0, "-", ""

    def __call__(self, play_step: PlayStep, image: np.ndarray) -> None:
        spec, step = self._spec, play_step.step
        seat = play_step.first_game % spec.seats
        self._score = 0.0 if step.fresh[0] else self._score + step.reward[0, seat].sum()
        if (
            play_step.moves is not None
            and play_step.movers is not None
            and play_step.movers[0, seat]
        ):
            self._action = action_name(spec, play_step.moves[0, seat], self._typed)
        facts = {"score": f"{self._score:,.6g}"}
        if step.extras.get("lives", [0])[0]:
            facts["lives"] = str(step.extras["lives"][0])
        facts["action"] = self._action
        if "winning" in (thoughts := play_step.policy_extras or self._rival_thoughts()):
            facts[f"{'its ' * self._typed}chance to win"] = f"{thoughts['winning']:.0%}"
        facts["game"] = f"{play_step.first_game + 1}" + f", seat {seat + 1}" * (spec.seats > 1)
        self._last = facts["score"] if step.ended[0] else self._last
        if self._last:
            facts["last score"] = self._last
        bars = bars_for(thoughts, self._names, spec.objectives)
        # The end of a game stays up for a second.
        for _ in range(max(1, round(spec.steps_per_second)) if step.ended[0] else 1):
            self._viewer.show(image, facts, bars)


class Frames:
    def __init__(self, folder: Path) -> None:
        if folder.is_file() or any(folder.glob("*.png")):
            raise BadInputError(
                f"{folder} is a file, or holds pictures already. Give --frames a new folder."
            )
        self._folder, self._count = folder, 0

    def __call__(self, play_step: PlayStep, image: np.ndarray) -> None:
        with writing(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(self._folder / f"{self._count:06d}.png", compress_level=1)
        self._count += 1
