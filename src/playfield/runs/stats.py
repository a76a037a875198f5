"""What a run has done so far."""

from dataclasses import dataclass, field
from pathlib import Path

from playfield.core.learner import StepReport
from playfield.runs.config.settings import RunSettings
from playfield.runs.progress import Run, Status
from playfield.runs.store.history import SHARE_OF_COPIES

WINDOW = 100


@dataclass
class RunStats:
    steps: int = 0
    episodes: int = 0
    emulator_frames: int = 0
    seconds: float = 0.0
    recent: list[list[tuple[float, int]]] = field(default_factory=list)
    """The score and length of the last games of each of the first copies, about WINDOW in all.
    Each copy counts the same, or the short games, which end first, would count for too much."""
    running: float = 0.0
    """The score so far of the first copy's game."""

    def add(self, advance: StepReport, copies: int) -> None:
        self.steps, self.running = self.steps + advance.steps, advance.running
        self.emulator_frames += advance.frames
        followed = min(copies, WINDOW)
        self.recent = self.recent[:followed] + [[] for _ in range(followed - len(self.recent))]
        for _, games in advance.finished:
            self.episodes += len(games.copy)
            rows = (games.copy % copies < followed).nonzero()[0]
            columns = games.copy[rows] % copies, games.totals[rows], games.length[rows]
            for copy, score, length in zip(*(column.tolist() for column in columns), strict=True):
                self.recent[copy].append((score, length))
        for games_of_one in self.recent:
            del games_of_one[: -WINDOW // followed]

    def _mean(self, column: int) -> float | None:
        means = [sum(game[column] for game in own) / len(own) for own in self.recent if own]
        enough = means and len(means) >= SHARE_OF_COPIES * len(self.recent)
        return sum(means) / len(means) if enough else None

    @property
    def score(self) -> float | None:
        """None until nearly every copy has ended a game."""
        return self._mean(0)

    @property
    def length(self) -> float | None:
        return self._mean(1)

    def done(self, settings: RunSettings) -> float:
        assert settings.budget is not None
        counted, budget = settings.budget
        return min(1.0, float(getattr(self, counted) / budget))

    def averages(self, target: float) -> bool:
        return self.episodes >= WINDOW and self.score is not None and self.score >= target

    def outcome(self, path: Path, status: Status) -> Run:
        return Run(
            path=path, status=status, steps=self.steps, seconds=self.seconds, score=self.score
        )
