from argparse import Namespace

import playfield
from playfield.cli import evaluate
from playfield.cli.output import Result, command
from playfield.cli.parsing import Parser, given


def parser() -> Parser:
    parser = Parser(
        "watch", "Show an agent playing, or record it: one game, unless you say otherwise."
    )
    parser.add_argument(
        "agent", metavar="AGENT", help=f"{evaluate.AGENT_HELP} Or a play log or a .bk2."
    )
    parser.add_argument(
        "--video", metavar="FILE", help="Write an .mp4 or .gif, and open no window."
    )
    parser.add_argument("--frames", metavar="DIR", help="Write numbered PNGs, and open no window.")
    parser.add_argument(
        "--follow", action="store_true", help="Play on, with the run's latest agent."
    )
    evaluate.add_playing_flags(parser)
    return parser


def run(arguments: Namespace) -> Result:
    outputs = given(arguments, ("video", "frames"))
    options = evaluate.playing_options(arguments)
    result = playfield.watch(arguments.agent, follow=arguments.follow, **outputs, **options)
    data, text = evaluate.report([result]) if result else ({"results": []}, "No game ended.")
    following = command("eval", arguments.agent, *evaluate.same_game_flags(arguments))
    return Result(
        outputs | data,
        "\n".join([text, *(f"Wrote {path}" for path in outputs.values())]),
        following,
    )
