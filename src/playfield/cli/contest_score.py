from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from playfield.cli.evaluate import AGENT_HELP
from playfield.cli.output import Result, command, game_flags, table
from playfield.cli.parsing import Parser, given
from playfield.core.formatting import format_score
from playfield.core.settings import parse
from playfield.runs.config.settings import ContestSettings


def parser() -> Parser:
    parser = Parser(
        "contest score",
        "Play each level alone, with learning allowed, and average all games, then the levels. "
        "If it is stopped, the same command goes on.",
    )
    parser.add_argument("game", metavar="GAME", help="runner, retro:sonic, ...")
    player = parser.add_mutually_exclusive_group()
    player.add_argument("--algo", metavar="NAME", help="The learner. By default, ppo.")
    player.add_argument("--agent", metavar="AGENT", help=f"In place of a learner. {AGENT_HELP}")
    parser.add_argument("--out", type=Path, metavar="DIR", help="By default, under runs.")
    parser.add_settings(ContestSettings)
    parser.add_sections("game", "algo")
    return parser


def run(arguments: Namespace) -> Result:
    from playfield.api.contest import contest_score
    from playfield.api.panel import can_be_filmed

    settings = parse(ContestSettings, given(arguments, ContestSettings.__dataclass_fields__), "")
    names = ("algo", "agent", "out", "game_settings", "algo_settings")
    out, levels = contest_score(
        arguments.game, settings, **{n: getattr(arguments, n) for n in names}
    )
    score, final = fmean(row.score for row in levels), fmean(row.final for row in levels)
    rows = [
        (row.level or "-", f"{row.episodes:,}", format_score(row.score), format_score(row.final))
        for row in levels
    ]
    text = table(
        [
            ("level", "games", "score", "last tenth"),
            *rows,
            ("mean", "", format_score(score), format_score(final)),
        ]
    )
    data = {"out": str(out), "score": score, "final": final, "levels": list(map(asdict, levels))}
    following = "" if arguments.agent else command("eval", out)
    options = given(arguments, ("game", "game_settings"))
    if arguments.agent and can_be_filmed(arguments.agent, arguments.game, options):
        flags = ["--game", arguments.game, *game_flags(arguments.game_settings)]
        following = command("watch", arguments.agent, *flags, "--video", "agent.mp4")
    return Result(data, text, following)
