"""What a run has done so far."""

from dataclasses import dataclass, field
from pathlib import Path

from playfield.core.learner import Advance
from playfield.runs.progress import Run, Status
from playfield.runs.settings import RunSettings

WINDOW = 100


@dataclass
class Tally:
    steps: int = 0
    episodes: int = 0
    emulator_frames: int = 0
    seconds: float = 0.0
    recent: list[float] = field(default_factory=list)
    """The scores of the last games."""
    running: float = 0.0
    """The score so far of the first copy's game."""

    def add(self, advance: Advance) -> None:
        self.steps, self.running = self.steps + advance.steps, advance.running
        self.emulator_frames += advance.frames
        for _, games in advance.finished:
            self.episodes += len(games.copy)
            self.recent += games.totals[-WINDOW:].tolist()
        del self.recent[:-WINDOW]

    @property
    def score(self) -> float | None:
        return sum(self.recent) / len(self.recent) if self.recent else None

    def done(self, settings: RunSettings) -> float:
        assert settings.budget is not None
        counted, budget = settings.budget
        return min(1.0, float(getattr(self, counted) / budget))

    def reached(self, target: float | None) -> bool:
        return (
            target is not None
            and len(self.recent) == WINDOW
            and sum(self.recent) >= target * WINDOW
        )

    def outcome(self, path: Path, status: Status) -> Run:
        return Run(
            path=path, status=status, steps=self.steps, seconds=self.seconds, score=self.score
        )
