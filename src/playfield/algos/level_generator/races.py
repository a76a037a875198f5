"""Real races on given tracks."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from playfield.algos.level_generator.networks import difference
from playfield.arena.play import play
from playfield.arena.router import NamedPolicy
from playfield.arena.statistics import points
from playfield.core.game import EpisodeResults, GameSpec
from playfield.core.policy import Policy
from playfield.games.builtin.game import BuiltIn
from playfield.games.builtin.racing.geometry import is_valid
from playfield.games.builtin.racing.levels import narrow, sample_masked
from playfield.games.config import BuildArgs, GameConfig
from playfield.games.source import Heartbeat
from playfield.games.transforms.episode_stats import EpisodeStats


@dataclass(frozen=True)
class Verdicts:
    """A row for each track."""

    outcomes: np.ndarray
    """[tracks, 3]: the shares of invalid, car 0 wins and car 1 wins. A draw is half to each."""
    margin: np.ndarray
    """The mean log of car 1's time over car 0's, where both finished. NaN if they never did."""
    finishers: np.ndarray
    """The share of its races that some car finished."""

    def summary(self, tracks: np.ndarray) -> dict[str, float]:
        """Of the first tracks, which are given."""
        outcomes, finishers = self.outcomes[: len(tracks)], self.finishers[: len(tracks)]
        valid = outcomes[:, 0] == 0
        figures = {"invalid": 1 - valid.mean(), "diversity": difference(torch.from_numpy(tracks))}
        if valid.any():
            figures["imbalance"] = abs(outcomes[valid, 1] - 0.5).mean()
            figures["finishers"] = finishers[valid].mean()
        return {name: float(value) for name, value in figures.items()}


def race(
    game_config: GameConfig,
    spec: GameSpec,
    drivers: Policy,
    tracks: np.ndarray,
    races: int,
    seed: int,
) -> tuple[Verdicts, EpisodeResults, int]:
    """`tracks` is curvatures [n, segments], of which at least one must be valid. Also gives the
    races themselves, and the number of decisions in them."""
    valid = np.array([is_valid(narrow(track)) for track in tracks])
    levels = np.arange(valid.sum()).repeat(races)
    source = BuiltIn(
        BuildArgs(game_config=game_config, spec=replace(spec, copies=len(levels))), Heartbeat()
    )
    source.levels = [sample_masked([narrow(track)]) for track in tracks[valid]]
    agents, lineups = [NamedPolicy("drivers", drivers)], np.zeros((len(levels), 2), int)
    batches, decisions = [], 0
    for play_step in play(EpisodeStats(source, game_config.rules), agents, lineups, seed, levels):
        decisions += int(play_step.step.to_act[play_step.step.moved | play_step.step.fresh].sum())
        if games := play_step.step.finished:
            batches.append(games)
    games = EpisodeResults.joined(batches)
    order = np.argsort(games.copy).reshape(-1, races)
    standing, finished = games.standing[order], games.metrics["finished"][order] > 0
    won, both = points(standing[..., 0], standing[..., 1]).mean(axis=1), finished.all(axis=2)
    pace = np.log(np.where(finished, standing - 2, 1))  # a finisher's is 2 + 1 / time
    count = len(tracks)
    verdicts = Verdicts(np.tile([1.0, 0, 0], (count, 1)), np.full(count, np.nan), np.zeros(count))
    verdicts.outcomes[valid] = np.column_stack([0 * won, won, 1 - won])
    verdicts.finishers[valid] = finished.any(axis=2).mean(axis=1)
    with np.errstate(invalid="ignore"):
        verdicts.margin[valid] = ((pace[..., 0] - pace[..., 1]) * both).sum(axis=1) / both.sum(
            axis=1
        )
    return verdicts, games, decisions
