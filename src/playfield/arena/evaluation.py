"""Raw whole-game scores, with an interval."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from playfield.arena.play import Moment, play
from playfield.arena.statistics import bootstrap_interval, human_normalised, outcomes
from playfield.arena.table import Contestant
from playfield.core import limits
from playfield.core.errors import RunError
from playfield.core.game import Game, GameSpec
from playfield.core.machine import check_memory
from playfield.core.policy import Enough
from playfield.games.build import choose_workers, memory_for_copies, open_game
from playfield.games.recipe import Probe, Recipe
from playfield.games.settings import Rules

_MOST_COPIES = 32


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
    levels: tuple["Evaluation", ...] = ()
    """The result on each level, in a game with levels. The fields above pool them."""

    @property
    def worst_tenth(self) -> float:
        """The mean score of the worst tenth of the games, rounded up to whole games."""
        return float(np.sort(self.scores)[: -(-len(self.scores) // 10)].mean())


def open_for_scoring(
    recipe: Recipe, probe: Probe, games: int, cores: int, copies: int | None = None
) -> Game:
    """The game with its rules only, and always a time limit."""
    most = cores if recipe.game.family == "retro" else _MOST_COPIES  # each console is a process
    rounds = -(-games // most)
    copies = min(games, copies or -(-games // rounds))
    workers = choose_workers(recipe, probe, copies, cores)
    check_memory({"--game.copies": memory_for_copies(probe, copies, workers)})
    return open_game(recipe, probe, copies, workers, fallback_steps=limits.EVALUATION_STEPS)


def score(
    game: Game,
    agent: Contestant,
    opponents: Sequence[Contestant],
    *,
    rules: Rules,
    games: int,
    seed: int,
    observer: Callable[[Moment], None] = lambda _: None,
) -> Evaluation:
    """Play `games` games on each level. The agent moves on by one seat for each."""
    spec, agents = game.spec, [agent, *opponents]
    lineups = _lineups(games, spec.seats, len(opponents))
    by_level = []
    for index, level in enumerate(spec.levels or (None,)):
        moments = _observed(play(game, agents, lineups, seed, index), observer)
        result = _summarise(moments, spec, lineups == 0, agent.name, level)
        if _comparable_with_people(rules):
            result = replace(
                result, human_normalised=human_normalised(level or spec.name, result.mean)
            )
        by_level.append(result)
        if len(result.scores) < games:
            break
    return pool_levels(by_level) if spec.levels else by_level[0]


def _lineups(games: int, seats: int, opponents: int) -> np.ndarray:
    """Agent 0 meets each mix of the opponents from every seat."""
    number = np.arange(games)[:, None]
    chairs = (np.arange(seats) - number) % seats
    turn = number // seats * (seats - 1) + chairs - 1
    return np.where(chairs, 1 + turn % max(1, opponents), 0)


def _observed(moments: Iterable[Moment], observer: Callable[[Moment], None]) -> Iterable[Moment]:
    for moment in moments:
        if moment.faults:
            raise moment.faults[0].failure()
        yield moment
        observer(moment)  # last, so that a game counts even if the window is closed at its end


def _comparable_with_people(rules: Rules) -> bool:
    return not (rules.mode or rules.difficulty or rules.end_points) and rules.end_lives is None


def _summarise(
    moments: Iterable[Moment], spec: GameSpec, own: np.ndarray, agent: str, level: str | None
) -> Evaluation:
    """`own` [games, P] marks the agent's seat."""
    games, standings = len(own), np.zeros(own.shape)
    scores, lengths = np.zeros((games, len(spec.objectives))), np.zeros(games, int)
    metrics, truncated = dict.fromkeys(spec.metrics, 0.0), 0
    with suppress(Enough):
        for moment in moments:
            if finished := moment.step.finished:
                numbers = moment.first_game + finished.copy
                scores[numbers], lengths[numbers] = finished.score[own[numbers]], finished.length
                standings[numbers] = finished.standing
                truncated += int(finished.truncated.sum())
                for name, values in finished.metrics.items():
                    metrics[name] += float(values.reshape(len(numbers), -1)[own[numbers]].sum())
    # A server may have closed early, or a person their window.
    if not (played := lengths > 0).any():
        raise NoGameEndedError(f"{spec.name} was closed before any game had ended.")
    scores, lengths = scores[played], lengths[played]
    if spec.seats > 1:
        results = outcomes(standings, own)[played]
        metrics |= {"wins": int((results > 0).sum()), "draws": int((results == 0).sum())}
    totals, means = scores.sum(axis=1), scores.mean(axis=0).tolist()
    return Evaluation(
        agent=agent,
        game=spec.name,
        level=level,
        mean=float(totals.mean()),
        ci95=bootstrap_interval(totals),
        scores=totals.tolist(),
        lengths=lengths.tolist(),
        truncated=truncated,
        metrics={name: total / len(lengths) for name, total in metrics.items()},
        objectives=dict(zip(spec.objectives, means, strict=True)) if len(means) > 1 else {},
    )


def pool_levels(levels: list[Evaluation]) -> Evaluation:
    def means(tables: list[dict[str, float]]) -> dict[str, float]:
        return {name: float(np.mean([table[name] for table in tables])) for name in tables[0]}

    scores = [value for level in levels for value in level.scores]
    return replace(
        levels[0],
        level=None,
        mean=float(np.mean(scores)),
        ci95=bootstrap_interval(np.array(scores)),
        scores=scores,
        lengths=[length for level in levels for length in level.lengths],
        truncated=sum(level.truncated for level in levels),
        metrics=means([level.metrics for level in levels]),
        objectives=means([level.objectives for level in levels]),
        human_normalised=levels[0].human_normalised if len(levels) == 1 else None,
        levels=tuple(levels),
    )
