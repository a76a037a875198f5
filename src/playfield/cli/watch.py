from argparse import Namespace

import playfield
from playfield.cli import evaluate
from playfield.cli.output import Result, command
from playfield.cli.parsing import Parser
from playfield.core.errors import BadInputError


def parser() -> Parser:
    parser = Parser("watch", "Record an agent playing: one game, unless you say otherwise.")
    parser.add_argument("agent", metavar="AGENT", help=evaluate.AGENT_HELP)
    parser.add_argument("--video", metavar="FILE", help="The .mp4 or .gif to write.")
    evaluate.add_playing_flags(parser)
    return parser


def run(arguments: Namespace) -> Result:
    if arguments.video is None:
        raise BadInputError("`playfield watch` writes a video. Say where, as in: --video agent.mp4")
    result = playfield.watch(
        arguments.agent, video=arguments.video, **evaluate.playing_options(arguments)
    )
    data, text = evaluate.report([result])
    following = command("eval", arguments.agent, *evaluate.same_game_flags(arguments))
    return Result({"video": arguments.video, **data}, f"{text}\nWrote {arguments.video}", following)
