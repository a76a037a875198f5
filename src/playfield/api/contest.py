"""What `playfield contest score` does."""

import logging
import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from playfield.api.eval_setup import pair
from playfield.api.training import flags_of
from playfield.arena.executors import open_executor
from playfield.core.errors import BadInputError
from playfield.core.formatting import format_score
from playfield.core.machine import usable_cores
from playfield.experiments.contest import LevelScore, learn_level, play_level
from playfield.experiments.job_log import open_journal
from playfield.games.names import look_up, look_up_levels
from playfield.runs.agent_paths import check_agent
from playfield.runs.config.resolve import resolve_config
from playfield.runs.config.settings import ContestSettings, ScoringSettings
from playfield.runs.config.sources import ConfigSource
from playfield.runs.fingerprint import agent_files, game_files
from playfield.runs.store.folder import short_name

log = logging.getLogger("playfield")


def contest_score(
    game: str,
    settings: ContestSettings,
    *,
    algo: str | None,
    agent: str | None,
    out: Path | None,
    game_settings: Mapping[str, Any],
    algo_settings: Mapping[str, Any],
) -> tuple[Path, list[LevelScore]]:
    named = look_up(game)
    if named.family == "remote":
        raise BadInputError("A server keeps its own score. Use `playfield train` or `eval` on it.")
    levels = look_up_levels(named, settings.levels or _usual_levels(game)) or ("",)
    if agent and (settings.init or algo_settings):
        raise BadInputError(
            "--agent does not learn. Leave out --init and --algo.KEY, or use --algo."
        )

    def flags(level: str) -> ConfigSource:
        run: dict[str, Any] = {"steps": settings.steps, "seed": settings.seed, "cores": 1}
        run["evaluate"] = False  # the contest scores the games of the training itself
        run["device"] = "cpu"  # a run on every core could fill a GPU
        run |= {"levels": [level] if level else None, "init": settings.init or None}
        return flags_of(run, game, {**game_settings, "copies": 1}, algo, algo_settings)

    if agent:
        setup = pair(
            agent,
            game,
            game_settings,
            ScoringSettings(levels=levels[:1] if levels[0] else ()),
            False,
        )
        spec, game_config, player = setup.game_info.spec, setup.game_config, agent
    else:
        config, game_info = resolve_config(flags(levels[0]), [])
        spec, game_config, player = (
            game_info.spec,
            config.game_config,
            config.algo + "-init" * bool(settings.init and check_agent(settings.init)),
        )
    if spec.seats > 1:
        raise BadInputError(
            f"{spec.name} has several seats. Compare agents with `playfield match`."
        )
    out = out or Path("runs", f"contest-{short_name(named.name)}-{short_name(player)}")
    asked: dict[str, Any] = {"the game": named.name, "the player": player, "--init": settings.init}
    asked |= {"--steps": settings.steps, "--seed": settings.seed}
    asked |= {"the game settings": game_settings, "the learner's settings": algo_settings}
    files = game_files(replace(game_config, levels=levels)) + agent_files(agent or settings.init)
    cores = min(usable_cores(settings.cores), len(levels))
    with (
        open_journal(out, "contest.json", asked, files) as job_log,
        open_executor(cores) as executor,
    ):
        log.info("Scoring %s on %s in %s, level by level.", player, named.name, out)

        def job(level: str) -> tuple[Any, ...]:
            if agent:
                return play_level, level, agent, game_config, settings.steps, settings.seed
            return (
                learn_level,
                level,
                flags(level),
                out / (re.sub(r"[^\w.-]+", "-", level) or "run"),
            )

        for result in executor.each_result(
            [job(name) for name in levels if name not in job_log.done]
        ):
            job_log.record(result.level, asdict(result))
            log.info("%s: %s", result.level or named.name, format_score(result.score))
        return out, [job_log.result(level, LevelScore) for level in levels]


def _usual_levels(game: str) -> list[str]:
    """The split `test`, if there is one."""
    try:
        return list(look_up_levels(look_up(game), ["test"]))
    except BadInputError:
        return []
