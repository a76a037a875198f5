"""`evaluate`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from playfield.api.eval_setup import AgentLike, EvalSetup, pair
from playfield.arena.evaluation import Evaluation, open_for_scoring, score
from playfield.arena.play import PlayStep
from playfield.core.errors import BadInputError
from playfield.core.game import Game
from playfield.core.machine import usable_cores
from playfield.core.settings import as_values, parse, plain_keys
from playfield.games.names import GameLike
from playfield.policies.route import Route
from playfield.runs.agent_paths import agent_names
from playfield.runs.config.settings import ScoringSettings
from playfield.runs.store.play_logs import PlayLog, new_log_path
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
    log: str | Path | None = None,
    progress: bool | None = None,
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
    path = None if log is None else new_log_path(game_config.game.name, Path(log))
    games = new_log(setup, settings.seed) if path else None
    with open_for_scoring(
        game_config, setup.game_info, settings.episodes, cores, 1 if setup.fixed else copies
    ) as played:
        note = games.note if games else lambda _: None
        result = score_pairing(played, setup, settings, progress, note)
    if games and path:
        games.write(path)
    return result


def new_log(setup: EvalSetup, seed: int) -> PlayLog:
    game_config, policy = setup.game_config, setup.agent.policy
    if len(game_config.levels) > 1:
        raise BadInputError("A play log is of one level. Name one with --levels.")
    return PlayLog(
        game=game_config.game.name,
        rules=as_values(game_config.rules),
        levels=list(game_config.levels),
        seed=policy.seed if isinstance(policy, Route) else seed,
        against=[opponent.name for opponent in setup.opponents],
    )


def scoring_settings(**values: Any) -> ScoringSettings:
    return parse(ScoringSettings, values, "")


def score_pairing(
    game: Game,
    setup: EvalSetup,
    settings: ScoringSettings,
    progress: bool | None,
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
