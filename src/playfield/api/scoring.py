"""`evaluate`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from playfield.api.pairing import AgentLike, Pairing, pair
from playfield.arena.evaluation import Evaluation, open_for_scoring, score
from playfield.arena.play import Moment
from playfield.core.game import Game
from playfield.core.machine import usable_cores
from playfield.core.settings import parse, plain_keys
from playfield.games.names import GameLike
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
    settings = scoring_settings(
        episodes=episodes,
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
    settings = replace(settings, **pairing.fixed)
    recipe, cores = pairing.recipe, usable_cores(settings.cores)
    copies = recipe.settings.hosting.copies if "copies" in plain_keys(game_settings or {}) else None
    with open_for_scoring(
        recipe, pairing.probe, settings.episodes, cores, 1 if pairing.fixed else copies
    ) as played:
        return score_pairing(played, pairing, settings, progress, lambda _: None)


def scoring_settings(**values: Any) -> ScoringSettings:
    return parse(ScoringSettings, values, "")


def score_pairing(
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
