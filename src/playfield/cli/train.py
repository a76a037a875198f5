import dataclasses
import textwrap
from argparse import Namespace
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from playfield.algos.registry import ALGOS, DEFAULT_ALGO, look_up_algo
from playfield.cli.output import Result, command
from playfield.cli.parsing import Parser, given
from playfield.core.machine import is_follower
from playfield.core.settings import as_values, flag, help_of
from playfield.games.settings import GROUPS, GameSettings
from playfield.runs.config.settings import RunSettings
from playfield.runs.progress import FailedRunError, Run

if TYPE_CHECKING:
    from playfield.runs.config.sources import ConfigSource
    from playfield.runs.session import TrainRequest

_HELP_WIDTH = 100
_HEADINGS = {"vector": "hosting", "wrappers": "training aids", "self_play": "self-play"}


def parser() -> Parser:
    parser = Parser("train", "Train an agent. Flags beat --config, which beats the preset.")
    parser.add_argument(
        "game",
        nargs="?",
        metavar="GAME",
        help="pong, cartpole, LunarLander-v3, my_game.py:Name, ...",
    )
    parser.add_argument("--algo", metavar="NAME", help=f"The learner: {', '.join(ALGOS)}.")
    parser.add_argument(
        "--out", type=Path, metavar="RUN", help="A new or empty folder for the run."
    )
    parser.add_argument("--resume", action="store_true", help="Continue the run in --out, if any.")
    add_run_flags(parser)
    parser.add_track()
    return parser


def add_run_flags(parser: Parser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="Settings, as TOML.")
    parser.add_argument("--preset", metavar="NAME", help="See `playfield list presets`.")
    parser.add_settings(RunSettings)
    parser.add_cluster()
    parser.add_trust()
    parser.add_sections("game", "algo")


def flags(arguments: Namespace) -> "ConfigSource":
    from playfield.api.training import flags_of

    return flags_of(
        given(arguments, [*RunSettings.__dataclass_fields__, "preset"]),
        arguments.game,
        arguments.game_settings,
        getattr(arguments, "algo", None),
        getattr(arguments, "algo_settings", None),
    )


def run(arguments: Namespace) -> Result:
    from playfield.runs.session import TrainRequest

    options = given(arguments, ("out", "config", "resume", "trust_code", "cluster", "track"))
    return train_and_report(TrainRequest(flags=flags(arguments), **options))


def train_and_report(request: "TrainRequest") -> Result:
    from playfield.api.training import run_request

    return outcome_of(lambda: run_request(request, None, progress=True))


def outcome_of(session: Callable[[], tuple[Run, int | None]]) -> Result:
    from playfield.runs.advice import uses_own_code

    try:
        result, interrupt = session()
        error, status = "", 128 + interrupt if interrupt and result.status == "interrupted" else 0
    except FailedRunError as failure:
        result, error, status = failure.run, str(failure), 1
    if is_follower():
        return Result({}, "")
    following = "eval" if result.status in ("finished", "reached") else "resume"
    trust = ["--trust-code"] if uses_own_code(result.path, following == "resume") else []
    return Result(
        _data(result) | ({"error": error} if error else {}),
        "" if error else str(result),
        (result.verdict.command or "")
        if result.verdict
        else command(following, result.path, *trust),
        error,
        status,
    )


def _data(result: Run) -> dict[str, Any]:
    data = dataclasses.asdict(result)
    return {"run": str(data.pop("path")), **data}


def more_help(arguments: Namespace) -> str:
    """Every key, with the value that this game and learner would get, and where that comes from."""
    algo = look_up_algo(arguments.algo or DEFAULT_ALGO)
    game, learner, note, origins = GameSettings(), ALGOS[algo].settings(), "before any preset", {}
    budget = ""
    if arguments.game or arguments.config:
        from playfield.runs.config.resolve import resolve_config

        files = [arguments.config] if arguments.config else []
        config, _ = resolve_config(flags(arguments), files, trust_code=arguments.trust_code)
        algo, game, learner = config.algo, config.game_config.settings, config.algo_settings
        note, origins = (
            f"for {config.game_config.game.name}; [where from], unless a default",
            config.origins,
        )
        if config.run.budget:
            counted, count = config.run.budget
            budget = f"\nbudget: {flag('', counted)} {count} [{origins[counted]}]\n"
    groups = [("game.", getattr(game, name), _HEADINGS.get(name, name)) for name in GROUPS]
    return budget + "".join(
        f"\n{title} (values {note}):\n{_section(prefix, settings, origins)}\n"
        for prefix, settings, title in [*groups, ("algo.", learner, algo)]
    )


def _section(prefix: str, settings: Any, origins: Mapping[str, str]) -> str:
    values, lines = as_values(settings), []
    for field in dataclasses.fields(settings):
        value, origin = values[field.name], origins.get(prefix + field.name)
        shown = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        shown = shown.lower() if isinstance(value, bool) else shown
        head = f"  {flag(prefix, field.name)} {shown if shown not in ('', '{}') else 'none'}"
        text = help_of(field) + (f" [{origin}]" if origin else "")
        lines.append(
            textwrap.fill(
                text, _HELP_WIDTH, initial_indent=f"{head:<34} ", subsequent_indent=" " * 35
            )
        )
    return "\n".join(lines)
