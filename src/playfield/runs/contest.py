"""The contest's procedure: each level alone on one copy, with learning allowed.

A level's score is the mean of all its games. If none ended, it is that of the one in progress.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from playfield.arena.evaluation import open_for_scoring
from playfield.arena.play import play
from playfield.core.seeding import derive
from playfield.games.build import probe_game
from playfield.games.recipe import Recipe
from playfield.runs.checkpoints import Checkpoints
from playfield.runs.contestants import contestant
from playfield.runs.history import scores_until
from playfield.runs.layers import Layer
from playfield.runs.progress import Observer
from playfield.runs.sitting import Request, sit

_BATCH = 16


@dataclass(frozen=True, kw_only=True)
class LevelScore:
    level: str
    score: float
    episodes: int
    final: float
    """The mean over the last tenth of its games."""


def _summary(level: str, scores: list[float], running: float) -> LevelScore:
    counted = scores or [running]
    final = float(np.mean(counted[len(counted) * 9 // 10 :]))
    return LevelScore(level=level, score=float(np.mean(counted)), episodes=len(scores), final=final)


def learn_level(level: str, flags: Layer, run: Path, *observers: Observer) -> LevelScore:
    """Starts the level's run, or continues it."""
    _, interrupt = sit(Request(flags=flags, out=run, resume=True), observers)
    if interrupt:
        raise KeyboardInterrupt(interrupt)
    # A run ends on a whole rollout, so it may have gone a little over.
    scores = list(scores_until(run, flags.run["steps"]))
    latest = Checkpoints(run).latest()
    return _summary(level, scores, latest[1]["ledger"]["tally"]["running"] if latest else 0.0)


def play_level(level: str, agent: str, recipe: Recipe, steps: int, seed: int) -> LevelScore:
    """An agent that does not learn plays games side by side. They count in order, as if on one
    copy, until the steps are used up."""
    probe = probe_game(recipe := replace(recipe, levels=(level,) if level else ()))
    player, scores = contestant(agent, probe.spec, recipe), list[float]()
    with open_for_scoring(recipe, probe, _BATCH, 1) as game:
        copies, left = game.spec.copies, steps
        while True:
            totals, lengths = np.zeros(copies), np.zeros(copies, int)
            over, batch_seed = np.zeros(copies, bool), int(derive(seed, str(len(scores)), 1)[0])
            for moment in play(game, [player], np.zeros((copies, 1), int), batch_seed):
                if moment.faults:
                    raise moment.faults[0].failure()
                totals += moment.step.reward[:, 0].sum(axis=1)
                lengths, over = lengths + moment.step.moved, over | moment.step.ended
                if lengths[: (over.argmin() if not over.all() else copies) + 1].sum() >= left:
                    break
            counted = (lengths.cumsum() <= left) & np.logical_and.accumulate(over)
            scores, left = scores + totals[counted].tolist(), left - lengths.sum()
            if left <= 0:
                return _summary(level, scores, float(totals[0]))
