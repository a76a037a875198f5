"""Several agents, on several levels, evaluated in parallel."""

import logging
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from playfield.api.agent import Agent
from playfield.api.eval_setup import pair
from playfield.api.scoring import evaluate
from playfield.arena.evaluation import Evaluation, pool_levels
from playfield.arena.executors import open_executor
from playfield.arena.play import play
from playfield.core.errors import PlayfieldError
from playfield.core.machine import usable_cores
from playfield.core.settings import parse
from playfield.games.names import look_up
from playfield.games.retro.movies import is_movie
from playfield.policies.scripted import is_scripted
from playfield.policies.user.script import split_reference
from playfield.runs.agent_paths import find_agent_file
from playfield.runs.config.settings import ScoringSettings
from playfield.runs.store.play_logs import is_play_log

log = logging.getLogger("playfield")

# Starting workers takes several seconds, so quick evaluations are done here.
_WORTH_WORKERS_SECONDS = 15
_ALWAYS_DRAWN = ("atari", "retro", "builtin", "gymnasium")


def evaluate_all(
    agents: Sequence[str], options: Mapping[str, Any], cluster: str
) -> list[Evaluation]:
    """`options` are those of `evaluate`. One job is one agent on one of the named levels."""
    settings = parse(
        ScoringSettings, {k: options[k] for k in ("cores", "levels") if k in options}, ""
    )
    levels = [[level] for level in settings.levels] or [[]]
    cores = min(usable_cores(settings.cores), len(agents) * len(levels))
    results, began = list[Evaluation](), time.monotonic()
    while agents and not cluster:
        seconds_left = (time.monotonic() - began) / max(1, len(results)) * len(agents)
        if cores > 1 and len(agents) > 1 and seconds_left > _WORTH_WORKERS_SECONDS:
            break
        results.append(evaluate(agents[0], **options))
        agents = agents[1:]
    if not agents:
        return results
    quiet = {**options, "cores": 1, "progress": False}
    with open_executor(cores, cluster) as jobs:
        futures = [
            [
                jobs.submit(_evaluate, agent, _contents(agent), quiet | {"levels": each})
                for each in levels
            ]
            for agent in agents
        ]
        for agent, own in zip(agents, futures, strict=True):
            parts = [jobs.result(future) for future in own]
            rows = [level for part in parts for level in part.levels]
            results.append(pool_levels(rows) if rows else parts[0])
            log.info("Scored %s.", agent)
    return results


def can_be_filmed(agent: str, game: str, options: Mapping[str, Any]) -> bool:
    """Whether `watch` would get a picture of the game of this name. `options` are `evaluate`'s."""
    logging.disable(logging.WARNING)  # they were given when the game was played
    try:
        if (family := look_up(game).family) in (*_ALWAYS_DRAWN, "remote"):
            return family != "remote"  # a server is not disturbed for this
        settings = ScoringSettings(levels=tuple(options.get("levels", ())))
        given = options.get("game"), options.get("game_settings")
        setup = pair(agent, *given, settings, options.get("trust_code", False))
        from playfield.api.watching import open_to_show  # the video libraries are slow to load

        with open_to_show(setup) as shown:
            next(play(shown, [setup.agent], np.zeros((1, shown.spec.seats), int), 0), None)
            shown.render(0)
    except PlayfieldError:
        return False
    finally:
        logging.disable(logging.NOTSET)
    return True


def _contents(agent: str) -> bytes | None:
    is_file = not (
        is_scripted(agent) or split_reference(agent) or is_movie(agent) or is_play_log(agent)
    )
    return find_agent_file(Path(agent)).read_bytes() if is_file else None


def _evaluate(name: str, contents: bytes | None, options: dict[str, Any]) -> Evaluation:
    """An agent file travels with its job, as a worker may not see our disk."""
    if contents is None:
        return evaluate(name, **options)
    with TemporaryDirectory() as folder:
        (path := Path(folder, "agent.safetensors")).write_bytes(contents)
        agent = Agent(path)
    agent._label = name
    return evaluate(agent, **options)
