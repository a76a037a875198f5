"""Serving a game to a contest agent."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from playfield.api.games import plain_game_config
from playfield.contest.monitor import Monitor
from playfield.contest.server import Server, Terms
from playfield.core.errors import BadInputError
from playfield.games.build import choose_workers, inspect_game, open_game
from playfield.games.contest_env import ContestEnv
from playfield.games.names import look_up
from playfield.games.pads import GENESIS_GROUPS
from playfield.games.retro.catalogue import PREFIX

log = logging.getLogger("playfield")

RUNNER = "runner"


def contest_env(
    game: str,
    levels: Sequence[str],
    settings: Mapping[str, Any],
    seed: int | None,
    discrete: bool = False,
) -> ContestEnv:
    named = look_up(game)
    usual: dict[str, Any] = {"observation": "rgb"} if named.name == RUNNER else {}
    if named.family == "retro":
        usual["workers"] = 0
    game_config = plain_game_config(named, usual | dict(settings), levels).for_scoring()
    spec = (game_info := inspect_game(game_config)).spec
    if spec.seats > 1 or not spec.independent:
        raise BadInputError(f"A server has one player and one copy, and {spec.name} has more.")
    opened = open_game(game_config, game_info, 1, choose_workers(game_config, game_info, 1, 1))
    return ContestEnv(opened, seed, (game_info.groups or GENESIS_GROUPS) if discrete else ())


def original_env(
    game: str, state: object, discrete: bool, movies: str | Path | None, seed: int | None
) -> ContestEnv:
    """By the original's arguments. A state that is not a name means the game's default."""
    name = game if game.lower() == RUNNER else PREFIX + game.removeprefix(PREFIX)
    levels = [state] if isinstance(state, str) else []
    return contest_env(name, levels, {"record": str(movies)} if movies else {}, seed, discrete)


def serve(env: ContestEnv, socket: Path, terms: Terms, out: Path | None) -> dict[str, Any]:
    """The result files are opened only once the socket is ours."""

    def ready() -> None:
        if out:
            monitor.write_to(out)
        log.info("Waiting for an agent in %s.", socket)

    with closing(env), closing(monitor := Monitor(env)):
        ended_by = (server := Server(monitor, terms)).serve(socket, ready)
    return {
        "ended_by": ended_by,
        "steps": server.steps,
        "episodes": monitor.episodes,
        "score": monitor.total / monitor.episodes if monitor.episodes else None,
        "cut_off": {"score": monitor.score, "length": monitor.length} if monitor.length else None,
    }
