from argparse import Namespace
from pathlib import Path

from playfield.cli.output import Result, command
from playfield.cli.parsing import Parser
from playfield.core.terminal import command_line


def parser() -> Parser:
    parser = Parser("export", "Write an agent as one file that plays without Playfield.")
    parser.add_argument("agent", metavar="AGENT", help="A run folder or an agent file.")
    parser.add_argument(
        "--format",
        required=True,
        type=str.lower,
        choices=["onnx", "kaggle"],
        help="onnx: a model for onnxruntime. kaggle: a submission for Hungry Geese or ConnectX.",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="Such as main.py.")
    return parser


def run(arguments: Namespace) -> Result:
    from playfield.api.exporting import export

    game = export(arguments.agent, arguments.format, arguments.out)
    rival = ["search", "--games", 2] if game == "connect-four" else ["greedy"]
    following = command("match", game, arguments.out, *rival)
    if arguments.format == "onnx":
        following = command_line(["python", "examples/play_onnx.py", arguments.out])
    return Result({"out": str(arguments.out)}, f"Wrote {arguments.out}", following)
