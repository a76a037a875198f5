"""Scoring a run's agent as the user will get it: at the end, and before `--until` stops the run.

The number of games follows from the run's steps and never from the clock, so results repeat.
"""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from playfield.algos.registry import ALGOS
from playfield.arena.evaluation import lineups_for, open_for_scoring, score
from playfield.arena.play import play
from playfield.arena.router import NamedPolicy
from playfield.arena.statistics import bootstrap_interval
from playfield.core.errors import RunError
from playfield.core.game import Game
from playfield.core.machine import usable_cores
from playfield.core.policy import Policy
from playfield.core.seeding import derive
from playfield.games.config import GameInfo
from playfield.games.settings import Rules
from playfield.games.transforms.episode_stats import EpisodeStats
from playfield.policies.route import Route
from playfield.policies.scripted import RandomPolicy
from playfield.runs.config.config import Config
from playfield.runs.named_policies import opponents_for
from playfield.runs.progress import FinalEvaluation
from playfield.runs.stats import RunStats

# Shares of the run's steps, which come to a twentieth.
_TO_REPORT, _TO_EACH_RULE, TO_RANDOM_PLAY = 0.025, 0.01, 0.005
_FEWEST_GAMES, _MOST_GAMES = 5, 200
_COST_OF_ALE = 2.5
"""Of a step on ale-py, in steps of training on our own core."""
_GAMES_TO_CONFIRM = 30
# A greedy agent can repeat one useless action until the time limit, so trial games are cut short.
_LONGER_THAN_IN_TRAINING = 4
_SHORTEST_CUT = 1000


class _Games(NamedTuple):
    scores: np.ndarray
    lengths: np.ndarray


class Evaluator:
    """Plays on games of its own, which it keeps until it is closed."""

    def __init__(
        self, config: Config, game_info: GameInfo, stats: RunStats, on_step: Callable[[], None]
    ) -> None:
        self._config, self._steps, self._on_step = config, stats.steps, on_step
        self._length = stats.length or float(stats.steps)
        self._is_native = config.game_config.settings.vector.emulator == "native"
        self._step_cost = _COST_OF_ALE if self._is_native else 1.0
        self._cost = self._step_cost * getattr(config.algo_settings, "cost_of_play", 1.0)
        self.steps_played = 0
        game_config, games = config.game_config, self._count(_TO_REPORT)
        self._opponents = opponents_for(config.run.opponents, game_info.spec, game_config)
        copies = games if game_config.game.family == "builtin" else None
        self._open_game = partial(
            open_for_scoring, game_config, game_info, games, usable_cores(config.run.cores), copies
        )
        self._held = ExitStack()
        self._game = self._held.enter_context(self._open_game())

    @cached_property
    def _trial_game(self) -> Game:
        """Trial games give no score that is shown, so they need not wait for ale-py."""
        if not self._is_native:
            return self._game
        return self._held.enter_context(self._open_game(on_ale=False))

    def with_better_rule(self, policy: Any) -> Any:
        """`policy`, greedy or sampling, unless the user has chosen."""
        usual = getattr(self._config.algo_settings, "greedy", None)
        is_own = callable(ALGOS[self._config.algo].learner)
        count = self._count(_TO_EACH_RULE)
        cut = max(_SHORTEST_CUT, _LONGER_THAN_IN_TRAINING * int(self._length))
        if self._length == self._steps:  # no game ended in training, so there may be no end
            cut = max(_SHORTEST_CUT, int(_TO_EACH_RULE * self._steps / count))
        if not self._config.run.choose_rule or usual is None or is_own:
            if self._count(_TO_REPORT) > _FEWEST_GAMES:
                self._expect(self._play(policy, _FEWEST_GAMES, "length", cut), cut)
            return policy
        greedy, sampling = replace(policy, greedy=True), replace(policy, greedy=False)
        sampled, chosen = (self._play(each, count, "rule", cut) for each in (sampling, greedy))
        lead = chosen.scores.mean() - sampled.scores.mean()
        stalls = chosen.lengths.max() >= cut > sampled.lengths.max()
        is_greedy = lead > 0 or (lead == 0 and usual and not stalls)
        self._expect(chosen if is_greedy else sampled, cut)
        return greedy if is_greedy else sampling

    def _expect(self, games: _Games, cut: int) -> None:
        """The saved agent's games can be far longer than those of training, with their noise."""
        longest = max(cut, self._game.spec.max_steps)
        self._length = float(np.where(games.lengths < cut, games.lengths, longest).mean())

    def surely_averages(self, policy: Policy, target: float) -> bool:
        """Whether the whole interval of its mean lies at or above `target`."""
        purpose, count = f"until {self._steps}", max(_GAMES_TO_CONFIRM, self._count(_TO_REPORT))
        if self._play(policy, _FEWEST_GAMES, f"{purpose} at first").scores.max() < target:
            return False
        return bootstrap_interval(self._play(policy, count, purpose).scores)[0] >= target

    def report(self, policy: Policy) -> FinalEvaluation:
        count = self._count(_TO_REPORT)
        scores, random = self._play(policy, count, "report").scores, RandomPolicy(self._game.spec)
        baseline, lengths = self._play(random, _FEWEST_GAMES, "report")
        affordable = TO_RANDOM_PLAY * self._steps / self._step_cost / lengths.mean()
        more = min(count, int(affordable)) - _FEWEST_GAMES
        if more > 0:
            baseline = np.append(baseline, self._play(random, more, "random").scores)
        return FinalEvaluation(
            mean=float(scores.mean()),
            ci95=bootstrap_interval(scores),
            games=len(scores),
            random=float(baseline.mean()),
        )

    def _count(self, share: float) -> int:
        return int(
            np.clip(
                share * self._steps / self._cost / max(1.0, self._length),
                _FEWEST_GAMES,
                _MOST_GAMES,
            )
        )

    def _play(self, policy: Policy, count: int, purpose: str, cut: int | None = None) -> _Games:
        """Games that reach `cut` steps count with their score so far."""
        game = self._game if cut is None else EpisodeStats(self._trial_game, Rules(max_steps=cut))
        spec, agents = game.spec, [NamedPolicy("", policy), *self._opponents]
        seed = int(derive(self._config.run.seed or 0, f"final {purpose}", 1)[0] >> 1)
        levels = np.resize(np.random.default_rng(seed).permutation(len(spec.levels) or 1), count)
        lineups = lineups_for(count, spec.seats, len(self._opponents))
        games = _Games(np.zeros(count), np.zeros(count, int))
        for play_step in play(game, agents, lineups, seed, levels):
            if play_step.faults:
                raise play_step.faults[0].failure()
            if finished := play_step.step.finished:
                numbers = play_step.first_game + finished.copy
                games.scores[numbers] = finished.score[lineups[numbers] == 0].sum(axis=1)
                games.lengths[numbers] = finished.length
            self._on_step()
        self.steps_played += int(games.lengths.sum())
        return games

    def close(self) -> None:
        self._held.close()


def replay_route(route: Route, config: Config, game_info: GameInfo) -> float:
    """Its score in a fresh game, which for Atari is on ale-py."""
    game_config = config.game_config
    with open_for_scoring(game_config, game_info, 1, 1) as game:
        found = score(
            game, NamedPolicy("the route", route), [], rules=game_config.rules, games=1, seed=0
        )
    if not math.isclose(found.mean, route.score, rel_tol=1e-6, abs_tol=1e-9):
        raise RunError(
            f"The route scored {route.score:g} when it was found, and {found.mean:g} when it was "
            "replayed. Go-Explore needs a game that follows its seed; see `playfield check`."
        )
    return found.mean
