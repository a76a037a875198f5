"""The contest's procedure: each level alone on one copy, with learning allowed.

A level's score is the mean of all its games. If none ended, it is that of the one in progress.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from playfield.arena.evaluation import open_for_scoring
from playfield.arena.play import play
from playfield.core.seeding import derive
from playfield.games.build import inspect_game
from playfield.games.config import GameConfig
from playfield.runs.config.sources import ConfigSource
from playfield.runs.named_policies import named_policy
from playfield.runs.progress import Observer
from playfield.runs.session import TrainRequest, run_training
from playfield.runs.store.checkpoints import Checkpoints
from playfield.runs.store.history import scores_until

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


def learn_level(level: str, flags: ConfigSource, run: Path, *observers: Observer) -> LevelScore:
    """Starts the level's run, or continues it."""
    _, interrupt = run_training(TrainRequest(flags=flags, out=run, resume=True), observers)
    if interrupt:
        raise KeyboardInterrupt(interrupt)
    # A run ends on a whole rollout, so it may have gone a little over.
    scores = list(scores_until(run, flags.run["steps"]))
    latest = Checkpoints(run).latest()
    return _summary(level, scores, latest[1]["loop"]["stats"]["running"] if latest else 0.0)


def play_level(
    level: str, agent: str, game_config: GameConfig, steps: int, seed: int
) -> LevelScore:
    """An agent that does not learn plays games side by side. They count in order, as if on one
    copy, until the steps are used up."""
    game_info = inspect_game(game_config := replace(game_config, levels=(level,) if level else ()))
    player, scores = named_policy(agent, game_info.spec, game_config), list[float]()
    with open_for_scoring(game_config, game_info, _BATCH, 1) as game:
        copies, left = game.spec.copies, steps
        while True:
            totals, lengths = np.zeros(copies), np.zeros(copies, int)
            over, batch_seed = np.zeros(copies, bool), int(derive(seed, str(len(scores)), 1)[0])
            for play_step in play(game, [player], np.zeros((copies, 1), int), batch_seed):
                if play_step.faults:
                    raise play_step.faults[0].failure()
                totals += play_step.step.reward[:, 0].sum(axis=1)
                lengths, over = lengths + play_step.step.moved, over | play_step.step.ended
                if lengths[: (over.argmin() if not over.all() else copies) + 1].sum() >= left:
                    break
            counted = (lengths.cumsum() <= left) & np.logical_and.accumulate(over)
            scores, left = scores + totals[counted].tolist(), left - lengths.sum()
            if left <= 0:
                return _summary(level, scores, float(totals[0]))
