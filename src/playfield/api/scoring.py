"""`evaluate` and `watch`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from playfield.api.pairing import AgentLike, Pairing, pair
from playfield.arena.evaluation import Evaluation, open_for_scoring, score
from playfield.arena.play import Moment
from playfield.core import limits
from playfield.core.errors import GameError
from playfield.core.game import Game
from playfield.core.machine import usable_cores
from playfield.core.settings import parse, plain_keys
from playfield.games.build import choose_workers, open_game
from playfield.games.names import GameLike
from playfield.games.retro.movies import is_movie
from playfield.runs.finding import agent_names
from playfield.runs.settings import ScoringSettings
from playfield.ui.progress import counting_games


def evaluate(
    agent: AgentLike,
    game: GameLike | None = None,
    *,
    episodes: int | str = 30,
    seed: int = 0,
    levels: Sequence[str] = (),
    opponents: Sequence[str | Path] = (),
    greedy: bool | None = None,
    epsilon: float | None = None,
    weights: Mapping[str, float] | None = None,
    order: Sequence[str] | None = None,
    decision_values: bool = True,
    cores: int | None = None,
    game_settings: Mapping[str, Any] | None = None,
    progress: bool = False,
    trust_code: bool = False,
) -> Evaluation:
    """Play whole games and give their raw scores. See docs/api.md."""
    settings = _settings(
        episodes=1 if is_movie(agent) else episodes,
        seed=seed,
        levels=levels,
        opponents=agent_names(opponents),
        greedy=greedy,
        epsilon=epsilon,
        cores=cores,
    )
    pairing = pair(
        agent, game, game_settings, settings, trust_code, (weights, order, decision_values)
    )
    recipe, cores = pairing.recipe, usable_cores(settings.cores)
    copies = recipe.settings.hosting.copies if "copies" in plain_keys(game_settings or {}) else None
    with open_for_scoring(recipe, pairing.probe, settings.episodes, cores, copies) as played:
        return _score(played, pairing, settings, progress, lambda _: None)


def watch(
    agent: AgentLike,
    game: GameLike | None = None,
    *,
    video: str | Path,
    episodes: int | str = 1,
    seed: int = 0,
    levels: Sequence[str] = (),
    opponents: Sequence[str | Path] = (),
    greedy: bool | None = None,
    epsilon: float | None = None,
    weights: Mapping[str, float] | None = None,
    order: Sequence[str] | None = None,
    decision_values: bool = True,
    game_settings: Mapping[str, Any] | None = None,
    progress: bool = False,
    trust_code: bool = False,
) -> Evaluation:
    """Record the games that `evaluate` would play, as an mp4 or GIF at the game's real speed."""
    from playfield.ui.video import check_video_path, video_writer

    check_video_path(Path(video))
    settings = _settings(
        episodes=episodes,
        seed=seed,
        levels=levels,
        opponents=agent_names(opponents),
        greedy=greedy,
        epsilon=epsilon,
    )
    pairing = pair(
        agent, game, game_settings, settings, trust_code, (weights, order, decision_values)
    )
    recipe, probe = pairing.recipe, pairing.probe
    workers = choose_workers(recipe, probe, 1, 1, render=True)
    with (
        open_game(
            recipe, probe, 1, workers, fallback_steps=limits.EVALUATION_STEPS, render=True
        ) as played,
        video_writer(Path(video), played.spec.steps_per_second) as add_frame,
    ):

        def record(moment: Moment) -> None:
            if moment.step.moved[0] or moment.step.fresh[0]:
                try:
                    add_frame(played.render(0))
                except GameError as error:
                    cause = f"{played.spec.name} could not be drawn: {error.cause}"
                    raise GameError(cause, trace=error.trace) from None

        return _score(played, pairing, settings, progress, record)


def _settings(**values: Any) -> ScoringSettings:
    return parse(ScoringSettings, values, "")


def _score(
    game: Game,
    pairing: Pairing,
    settings: ScoringSettings,
    progress: bool,
    observer: Callable[[Moment], None],
) -> Evaluation:
    with counting_games(settings.episodes * max(1, len(game.spec.levels)), progress) as count:

        def observe(moment: Moment) -> None:
            observer(moment)
            count(moment)

        return score(
            game,
            pairing.agent,
            pairing.opponents,
            rules=pairing.recipe.rules,
            games=settings.episodes,
            seed=settings.seed,
            observer=observe,
        )
