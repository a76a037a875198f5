"""`evaluate`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from playfield.api.eval_setup import AgentLike, EvalSetup, pair
from playfield.arena.evaluation import Evaluation, open_for_scoring, score
from playfield.arena.play import PlayStep
from playfield.core.game import Game
from playfield.core.machine import usable_cores
from playfield.core.settings import parse, plain_keys
from playfield.games.names import GameLike
from playfield.runs.agent_paths import agent_names
from playfield.runs.config.settings import ScoringSettings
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
    simulations: int | None = None,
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
        simulations=simulations,
        cores=cores,
    )
    setup = pair(
        agent, game, game_settings, settings, trust_code, (weights, order, decision_values)
    )
    settings = replace(settings, **setup.fixed)
    game_config, cores = setup.game_config, usable_cores(settings.cores)
    copies = (
        game_config.settings.vector.copies if "copies" in plain_keys(game_settings or {}) else None
    )
    with open_for_scoring(
        game_config, setup.game_info, settings.episodes, cores, 1 if setup.fixed else copies
    ) as played:
        return score_pairing(played, setup, settings, progress, lambda _: None)


def scoring_settings(**values: Any) -> ScoringSettings:
    return parse(ScoringSettings, values, "")


def score_pairing(
    game: Game,
    setup: EvalSetup,
    settings: ScoringSettings,
    progress: bool,
    observer: Callable[[PlayStep], None],
) -> Evaluation:
    with counting_games(settings.episodes * max(1, len(game.spec.levels)), progress) as count:

        def observe(play_step: PlayStep) -> None:
            observer(play_step)
            count(play_step)

        return score(
            game,
            setup.agent,
            setup.opponents,
            rules=setup.game_config.rules,
            games=settings.episodes,
            seed=settings.seed,
            observer=observe,
        )
