"""`retro-contest-remote`, with the flags of the one in openai/retro-contest."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from playfield.cli.main import carry_out
from playfield.cli.output import Result
from playfield.cli.serve import summary
from playfield.core.errors import BadInputError
from playfield.games.retro import catalogue


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("retro-contest-remote", description="Serve a console game.")
    parser.add_argument("--data-dir", type=Path, help="A folder with a folder for each game.")
    commands = parser.add_subparsers(required=True)
    run = commands.add_parser("run", help="Serve a game to one agent.")
    run.set_defaults(act=_run)
    run.add_argument("game", help="A console game, or runner.")
    run.add_argument("state", nargs="?", help="By default, the game's own.")
    run.add_argument("-s", "--socketdir", type=Path, default="tmp/sock")
    run.add_argument("-m", "--monitordir", type=Path, help="For monitor.csv and log.csv.")
    run.add_argument("-b", "--bk2dir", help="For a movie of each episode.")
    run.add_argument("-T", "--timestep-limit", type=int)
    run.add_argument("-W", "--wallclock-limit", type=float, help="In seconds.")
    run.add_argument("-D", "--discrete-actions", action="store_true")
    run.add_argument("-d", "--daemonize", action="store_true")
    run.add_argument("--seed", type=int, help="Of the sticky frames.")
    run.add_argument("--shared", action="store_true", help="Let other users connect.")
    kinds = commands.add_parser("list", help="List games or states.").add_subparsers(required=True)
    games, states = kinds.add_parser("games"), kinds.add_parser("states")
    games.add_argument("-s", "--system", help="Such as Genesis.")
    games.set_defaults(act=_list_games)
    states.add_argument("game", nargs="*")
    states.set_defaults(act=_list_states)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if getattr(arguments, "daemonize", False) and hasattr(os, "fork"):  # Windows cannot serve
        if os.fork():
            return 0
        os.setsid()
        # A caller that reads our output would otherwise wait for the server to end.
        for stream in (sys.stdin, sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream.fileno())
    return carry_out(lambda: _act(arguments), [])


def _act(arguments: argparse.Namespace) -> Result:
    if folder := arguments.data_dir:
        if not folder.is_dir():
            raise BadInputError(f"There is no folder {folder}. Check --data-dir.")
        # The original's has its games under `stable`.
        os.environ["PLAYFIELD_ROMS"] = str(
            folder / "stable" if (folder / "stable").is_dir() else folder
        )
    result: Result = arguments.act(arguments)
    return result


def _run(given: argparse.Namespace) -> Result:
    from playfield.api.serving import original_env, serve
    from playfield.contest.server import Terms

    steps, seconds = given.timestep_limit, given.wallclock_limit
    if not all(value is None or value >= 0 for value in (steps, seconds, given.seed)):
        raise BadInputError("The limits and the seed cannot be negative.")
    env = original_env(given.game, given.state, given.discrete_actions, given.bk2dir, given.seed)
    terms = Terms(steps=steps or None, seconds=seconds, shared=given.shared)
    return Result({}, summary(serve(env, given.socketdir, terms, given.monitordir)))


def _list_games(given: argparse.Namespace) -> Result:
    ending = f"-{given.system}".lower() if given.system else ""
    return Result({}, "\n".join(sorted(g for g in catalogue.games() if g.lower().endswith(ending))))


def _list_states(given: argparse.Namespace) -> Result:
    lines = []
    for game in given.game or sorted(catalogue.games()):
        lines += [f"{game}:", *(f"  {state}" for state in _states(game))]
    return Result({}, "\n".join(lines))


def _states(game: str) -> Sequence[str]:
    if game == "runner":
        from playfield.games.builtin.runner.levels import SPLITS

        return sorted(SPLITS["all"])
    return sorted(catalogue.look_up_levels(catalogue.look_up(game), ["all"]))
