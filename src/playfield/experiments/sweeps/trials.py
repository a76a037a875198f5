"""One run of a sweep: train, perhaps stop early, and evaluate."""

from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np

from playfield.arena.evaluation import open_for_scoring, score
from playfield.core.errors import PlayfieldError
from playfield.runs.config.resolve import resolve_config
from playfield.runs.config.sources import ConfigSource
from playfield.runs.named_policies import named_policy, opponents_for
from playfield.runs.progress import Progress
from playfield.runs.session import TrainRequest, run_training
from playfield.runs.stats import WINDOW
from playfield.runs.store import folder
from playfield.runs.store.history import scores_until

MARKS = (0.25, 0.5)
"""The shares of a budget of steps at which a run can be pruned."""


@dataclass(frozen=True, kw_only=True)
class Trial:
    flags: ConfigSource
    games: int
    bars: tuple[float, ...] = ()
    """The training score to reach at each mark."""


@dataclass(frozen=True, kw_only=True)
class Verdict:
    status: Literal["finished", "pruned", "failed"]
    score: float | None = None
    curve: list[float | None] = field(default_factory=list)
    """The training score at each mark."""
    error: str = ""


def run_trial(trial: Trial, run: Path | None) -> tuple[Verdict, dict[str, bytes]]:
    """With no folder, as on another machine, the run's files come back instead."""
    if run is not None:
        return _attempt(trial, run), {}
    with TemporaryDirectory() as scratch:
        verdict = _attempt(trial, Path(scratch))
        files = (path for path in Path(scratch).glob("[!.]*") if path.is_file())
        return verdict, {path.name: path.read_bytes() for path in files}


def _attempt(trial: Trial, run: Path) -> Verdict:
    try:
        return _train_and_score(trial, run)
    except PlayfieldError as error:
        return Verdict(status="failed", error=str(error))


def _train_and_score(trial: Trial, run: Path) -> Verdict:
    config, game_info = resolve_config(trial.flags, [])
    marks = [share * config.run.steps for share in MARKS] if config.run.steps else []
    hurdles = list(zip(marks, trial.bars, strict=False))

    def keeps_up(now: Progress) -> bool:
        while hurdles and now.steps >= hurdles[0][0]:
            reached = _score_at(run, hurdles[0][0])
            if reached is not None and reached < hurdles[0][1]:
                return False
            del hurdles[0]
        return True

    result, interrupt = run_training(
        TrainRequest(flags=trial.flags, out=run, resume=True), [keeps_up]
    )
    if interrupt:
        raise KeyboardInterrupt(interrupt)
    if hurdles and result.steps >= hurdles[0][0] and result.status == "stopped":
        return Verdict(status="pruned")
    game_config, spec = config.game_config, game_info.spec
    agent = named_policy(str(run / folder.AGENT), spec, game_config)
    with open_for_scoring(game_config, game_info, trial.games, 1) as game:
        opponents = opponents_for(config.run.opponents, spec, game_config)
        mean = score(
            game, agent, opponents, rules=game_config.rules, games=trial.games, seed=0
        ).mean
    return Verdict(status="finished", score=mean, curve=[_score_at(run, mark) for mark in marks])


def _score_at(run: Path, steps: float) -> float | None:
    """From the log, so that a run that was resumed is judged as an unbroken one."""
    recent = deque(scores_until(run, steps), WINDOW)
    return float(np.mean(recent)) if recent else None
