"""Raw whole-game scores, with an interval."""

import html
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from playfield.arena.play import PlayStep, play
from playfield.arena.repeats import Transcripts, are_repeats, first_of_each
from playfield.arena.router import NamedPolicy
from playfield.arena.statistics import (
    bootstrap_interval,
    bounded_interval,
    human_normalised,
    outcomes,
    stratified_interval,
)
from playfield.arena.summaries import summary
from playfield.core import limits
from playfield.core.errors import RunError
from playfield.core.formatting import html_table
from playfield.core.game import Game, GameSpec
from playfield.core.machine import check_memory
from playfield.core.policy import StopPlaying
from playfield.games.build import choose_workers, memory_for_copies, open_game
from playfield.games.config import GameConfig, GameInfo
from playfield.games.settings import Rules
from playfield.games.transforms.episode_stats import EpisodeStats
from playfield.policies.route import Route

_MOST_COPIES = 32
_HALF_AN_HOUR_OF_FRAMES = 108_000


class NoGameEndedError(RunError):
    pass


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """The result of `evaluate` and `watch`."""

    agent: str
    game: str
    level: str | None
    mean: float
    ci95: tuple[float, float]
    scores: list[float]
    lengths: list[int]
    truncated: int
    """How many games a time limit cut off."""
    metrics: dict[str, float]
    """Means of the game's own measures. With opponents, the shares of `wins` and `draws` too."""
    objectives: dict[str, float] = field(default_factory=dict)
    """The mean of each objective, in a game that has several. Scores are their plain sum."""
    human_normalised: float | None = None
    opponents: tuple[str, ...] = ()
    """Who played the other seats, as rivals or as partners."""
    repeats: int = 0
    """With players who keep to the same moves, how many games only repeated an earlier one."""
    route: bool = False
    """It is of Go-Explore's route, whose one score says nothing of any other start."""
    levels: tuple["Evaluation", ...] = ()
    """The result on each level, in a game with levels. The fields above pool them."""

    @property
    def worst_tenth(self) -> float:
        """The mean score of the worst tenth of the games, rounded up to whole games."""
        return float(np.sort(self.scores)[: -(-len(self.scores) // 10)].mean())

    def _repr_html_(self) -> str:
        rows, notes = summary(self.levels or [self])
        return html_table(rows) + "".join(f"<p>{html.escape(note)}</p>" for note in notes)


def open_for_scoring(
    game_config: GameConfig,
    game_info: GameInfo,
    games: int,
    cores: int,
    copies: int | None = None,
    *,
    on_ale: bool = True,
) -> Game:
    """The game with its rules only, and always a time limit."""
    most = (
        cores if game_config.game.family == "retro" else _MOST_COPIES
    )  # each console is a process
    rounds = -(-games // most)
    copies = min(games, copies or -(-games // rounds))
    workers = choose_workers(game_config, game_info, copies, cores)
    check_memory({"--game.copies": memory_for_copies(game_info, copies, workers)})
    return open_game(
        game_config.for_scoring() if on_ale else game_config,
        game_info,
        copies,
        workers,
        fallback_steps=limits.EVALUATION_STEPS,
    )


def score(
    game: Game,
    agent: NamedPolicy,
    opponents: Sequence[NamedPolicy],
    *,
    rules: Rules,
    games: int,
    seed: int,
    observer: Callable[[PlayStep], None] = lambda _: None,
) -> Evaluation:
    """Play `games` games on each level. The agent moves on by one seat for each."""
    is_route = isinstance(agent.policy, Route)
    if isinstance(agent.policy, Route):
        game, games = EpisodeStats(game, Rules(max_steps=len(agent.policy.actions))), 1
    spec, agents = game.spec, [agent, *opponents]
    lineups = lineups_for(games, spec.seats, len(opponents))
    by_level = []
    for index, level in enumerate(spec.levels or (None,)):
        play_steps = _observed(play(game, agents, lineups, seed, index), observer)
        result = _summarise(play_steps, spec, lineups, agent.name, level)
        result = replace(result, opponents=tuple(x.name for x in opponents), route=is_route)
        if _comparable_with_people(rules) and not is_route:
            result = replace(
                result, human_normalised=human_normalised(level or spec.name, result.mean)
            )
        by_level.append(result)
        if len(result.scores) < games:
            break
    return pool_levels(by_level) if spec.levels else by_level[0]


def lineups_for(games: int, seats: int, opponents: int) -> np.ndarray:
    """Agent 0 meets each mix of the opponents from every seat."""
    number = np.arange(games)[:, None]
    slots = (np.arange(seats) - number) % seats
    turn = number // seats * (seats - 1) + slots - 1
    return np.where(slots, 1 + turn % max(1, opponents), 0)


def _observed(
    play_steps: Iterable[PlayStep], observer: Callable[[PlayStep], None]
) -> Iterable[PlayStep]:
    for play_step in play_steps:
        if play_step.faults:
            raise play_step.faults[0].failure()
        yield play_step
        observer(play_step)  # last, so that a game counts even if the window is closed at its end


def _comparable_with_people(rules: Rules) -> bool:
    """Whether these are the rules that published Atari scores have, with or without sticky
    actions. What the agent sees, and which buttons it has, are its own affair."""
    usual = Rules(frame_skip=4, max_frames=_HALF_AN_HOUR_OF_FRAMES)
    free = ("observation", "max_pool", "full_actions", "fire_reset", "cut_on_death")
    allowed: dict[str, Any] = {name: getattr(rules, name) for name in free} | {
        "noops": min(rules.noops, 30),
        "sticky": 0.25 if rules.sticky else 0.0,
        "mode": rules.mode and None,
        "difficulty": rules.difficulty and None,
    }
    return rules == replace(usual, **allowed)


def _summarise(
    play_steps: Iterable[PlayStep],
    spec: GameSpec,
    lineups: np.ndarray,
    agent: str,
    level: str | None,
) -> Evaluation:
    """The agent is number 0 in `lineups` [games, P]."""
    games, own, transcripts = len(lineups), lineups == 0, Transcripts(len(lineups))
    standings, by_seat = np.zeros((2, *own.shape))
    scores, lengths = np.zeros((games, len(spec.objectives))), np.zeros(games, int)
    metrics, truncated = dict.fromkeys(spec.metrics, 0.0), 0
    info: dict[str, list[float]] = {}
    with suppress(StopPlaying):
        for play_step in play_steps:
            if spec.seats > 1:
                transcripts.note(play_step)
            if finished := play_step.step.finished:
                numbers = play_step.first_game + finished.copy
                scores[numbers], lengths[numbers] = finished.score[own[numbers]], finished.length
                standings[numbers], by_seat[numbers] = finished.standing, finished.score.sum(axis=2)
                truncated += int(finished.truncated.sum())
                for name, values in finished.metrics.items():
                    metrics[name] += float(values.reshape(len(numbers), -1)[own[numbers]].sum())
                for name, values in finished.info.items():
                    info.setdefault(name, []).extend(values[own[numbers] & ~np.isnan(values)])
    # A server may have closed early, or a person their window.
    if not (played := lengths > 0).any():
        raise NoGameEndedError(f"{spec.name} was closed before any game had ended.")
    scores, lengths = scores[played], lengths[played]
    totals, means = scores.sum(axis=1), scores.mean(axis=0).tolist()
    interval, counted = bootstrap_interval(totals), totals
    if spec.seats > 1:
        results = outcomes(standings, own)[played]
        metrics |= {"wins": int((results > 0).sum()), "draws": int((results == 0).sum())}
        if are_repeats(checksums := transcripts.checksums[played], lineups[played]):
            counted = totals[first_of_each(checksums, lineups[played])]
        if len(counted) < len(totals) or not np.ptp(totals):
            interval = _interval_against_others(counted, by_seat[played], float(totals.mean()))
    return Evaluation(
        agent=agent,
        game=spec.name,
        level=level,
        mean=float(totals.mean()),
        ci95=interval,
        repeats=len(totals) - len(counted),
        scores=totals.tolist(),
        lengths=lengths.tolist(),
        truncated=truncated,
        metrics={name: total / len(lengths) for name, total in metrics.items()}
        | {name: float(np.mean(values)) for name, values in info.items() if values},
        objectives=dict(zip(spec.objectives, means, strict=True)) if len(means) > 1 else {},
    )


def _interval_against_others(
    scores: np.ndarray, by_seat: np.ndarray, mean: float
) -> tuple[float, float]:
    """For games that were all alike. Another could have ended as well or as badly as it did for
    any seat, or if all were drawn, in a win or a loss."""
    worst, best = (by_seat.min(), by_seat.max()) if by_seat.any() else (-1, 1)
    low, high = bounded_interval(scores, worst, best) if worst < best else (mean, mean)
    return min(low, mean), max(high, mean)


def _pooled_interval(levels: list[Evaluation], mean: float) -> tuple[float, float]:
    low, high = stratified_interval([np.array(level.scores) for level in levels])
    if not any(level.repeats or (level.opponents and not np.ptp(level.scores)) for level in levels):
        return low, high
    # Resampling would miss the doubt in those levels' own intervals. Errors add in squares.
    errors = [(np.array(level.ci95) - level.mean) * len(level.scores) for level in levels]
    below, above = np.linalg.norm(errors, axis=0) / sum(len(level.scores) for level in levels)
    return mean - float(below), mean + float(above)


def pool_levels(levels: list[Evaluation]) -> Evaluation:
    def means(tables: list[dict[str, float]]) -> dict[str, float]:
        return {name: float(np.mean([table[name] for table in tables])) for name in tables[0]}

    scores = [value for level in levels for value in level.scores]
    return replace(
        levels[0],
        level=None,
        mean=float(np.mean(scores)),
        ci95=_pooled_interval(levels, float(np.mean(scores))),
        repeats=sum(level.repeats for level in levels),
        scores=scores,
        lengths=[length for level in levels for length in level.lengths],
        truncated=sum(level.truncated for level in levels),
        metrics=means([level.metrics for level in levels]),
        objectives=means([level.objectives for level in levels]),
        human_normalised=levels[0].human_normalised if len(levels) == 1 else None,
        levels=tuple(levels),
    )
