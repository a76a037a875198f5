import dataclasses
from argparse import Namespace

import playfield
from playfield.cli.evaluate import AGENT_HELP
from playfield.cli.output import Result, command, game_flags, table
from playfield.cli.parsing import Parser, given
from playfield.runs.config.settings import MatchSettings


def parser() -> Parser:
    parser = Parser(
        "match", "Play a round robin over all seats. The last agent fills any seats left over."
    )
    parser.add_argument("game", metavar="GAME", help="A game with several seats.")
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=AGENT_HELP)
    parser.add_settings(MatchSettings)
    parser.add_sections("game")
    return parser


def run(arguments: Namespace) -> Result:
    from playfield.api.panel import can_be_filmed

    options = given(arguments, [*MatchSettings.__dataclass_fields__, "game_settings"])
    result = playfield.match(arguments.game, arguments.agents, **options, progress=True)
    ranked = sorted(result.agents, key=lambda record: -record.rating)
    lines = ["\n\n".join(map(table, result.tables()))]
    lines += [
        f"{record.agent} forfeited {record.forfeits:,} of its games. The first time, {record.fault}"
        for record in ranked
        if record.forfeits
    ]
    if result.random_openings:
        lines.append(
            f"{result.random_openings:,} games began with a few random moves, as their players "
            "would have repeated one game. Each opening was played from every seat."
        )
    if result.distinct < result.games:
        lines.append(f"{result.distinct:,} of the {result.games:,} games were distinct.")
    (best, second), following = (record.agent for record in ranked[:2]), ""
    if can_be_filmed("random", result.game, options | {"game": arguments.game}):
        flags = ["--game", arguments.game, *game_flags(arguments.game_settings)]
        following = command("watch", best, *flags, "--opponents", second, "--video", "match.mp4")
    return Result(dataclasses.asdict(result), "\n".join(lines), following)
