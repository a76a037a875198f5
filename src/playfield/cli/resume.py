from argparse import Namespace

from playfield.cli import train
from playfield.cli.output import Result
from playfield.cli.parsing import Parser
from playfield.runs.config.settings import RunSettings


def parser() -> Parser:
    parser = Parser(
        "resume",
        "Continue a run. --steps is the new total, and schedules stretch to it. "
        "--minutes limits this session.",
    )
    parser.add_argument("run", metavar="RUN", help="The run's folder.")
    parser.add_settings(
        RunSettings, ("steps", "minutes", "until", "cores", "device", "checkpoint_seconds")
    )
    parser.add_argument("--game", help="Your own game, named again.")
    parser.add_argument("--opponents", nargs="+", metavar="AGENT", help="The same, named again.")
    parser.add_argument("--demos", nargs="+", metavar="FILE", help="The same, named again.")
    parser.add_argument("--teacher", metavar="AGENT", help="The same, named again.")
    parser.add_cluster()
    parser.add_track()
    parser.add_trust()
    parser.add_sections("game")
    return parser


def run(arguments: Namespace) -> Result:
    from playfield.api.training import existing_run
    from playfield.runs.session import TrainRequest

    out, flags = existing_run(arguments.run), train.flags(arguments)
    return train.train_and_report(
        TrainRequest(
            flags=flags,
            out=out,
            resume=True,
            trust_code=arguments.trust_code,
            cluster=arguments.cluster or "",
            track=arguments.track or (),
        )
    )
