"""What a run reports, as it goes and at its end."""

import html
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from playfield.core.errors import RunError
from playfield.core.formatting import ROUTE, duration, format_interval, format_score

Status = Literal["finished", "reached", "stopped", "interrupted", "failed"]
VerdictKind = Literal[
    "too short",
    "never rewarded",
    "collapsed",
    "no better than random",
    "still rising",
    "levelled off",
]


@dataclass(frozen=True, kw_only=True)
class Progress:
    """What a callback is given after every update."""

    path: Path
    steps: int
    episodes: int
    seconds: float
    score: float | None
    """The mean of about the last 100 games, or None until nearly every copy has ended one."""
    done: float
    """The share of the budget spent, from 0 to 1."""
    metrics: dict[str, float]
    agent: Callable[[], Any] = field(repr=False, compare=False)
    """Gives a copy of the agent as it is now, like one from `playfield.load`."""


Observer = Callable[[Progress], object]
"""Returning False stops the run."""


@dataclass(frozen=True, kw_only=True)
class FinalEvaluation:
    """The saved agent's raw score, on games that had no part in its training."""

    mean: float
    ci95: tuple[float, float]
    games: int
    random: float
    """The mean score of random play."""


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """How the run went, and the one thing to try next."""

    kind: VerdictKind
    reason: str
    advice: str
    command: str | None
    """That follows the advice, if one can."""

    def __str__(self) -> str:
        return f"{self.kind.capitalize()}: {self.reason} {self.advice}"


@dataclass(frozen=True, kw_only=True)
class Run:
    """The result of `train` and `resume`."""

    path: Path
    status: Status
    steps: int
    seconds: float
    score: float | None
    evaluation: FinalEvaluation | None = None
    verdict: Verdict | None = None
    route: float | None = None
    """The score of Go-Explore's route, as it was replayed from its start."""

    def __str__(self) -> str:
        first = (
            f"{self.path}: {self.status} after {self.steps:,} steps in {duration(self.seconds)}."
        )
        return first + (f"\n{self.verdict}\n" if self.verdict else " ") + self._scores()

    def _scores(self) -> str:
        if self.route is not None:
            return f"It scored {format_score(self.route)} with {ROUTE}."
        if (final := self.evaluation) is not None:
            return (
                f"Random play scores {format_score(final.random)}.\nThe saved agent scores "
                f"{format_score(final.mean)} (95% interval {format_interval(final.ci95)}, "
                f"{final.games} games)."
            )
        if self.score is None:
            return "Too few games have ended to give a score."
        return f"Its last training games averaged {format_score(self.score)}."

    def _repr_html_(self) -> str:
        from playfield.runs.curve import learning_curve

        return (
            "<p>"
            + html.escape(str(self)).replace("\n", "<br>")
            + "</p>"
            + learning_curve(self.path)
        )


class FailedRunError(RunError):
    def __init__(self, cause: RunError, run: Run) -> None:
        super().__init__(cause, run)
        self.cause, self.run = cause, run

    def __str__(self) -> str:
        return (
            f"{self.cause}\nThe run stopped after step {self.run.steps:,}. "
            f"{self.run.path} can be resumed from its last checkpoint."
        )
