from argparse import Namespace
from pathlib import Path

from playfield.cli.output import Result, command
from playfield.cli.parsing import Parser, given
from playfield.core.settings import parse
from playfield.runs.config.settings import ScoringSettings


def parser() -> Parser:
    parser = Parser(
        "report", "Write one page, which works offline, on runs' curves, scores and play."
    )
    parser.add_argument("runs", nargs="+", metavar="RUN", help="A run, or a folder of runs.")
    parser.add_argument(
        "--out",
        type=Path,
        default="report.html",
        metavar="FILE",
        help="A .png has the curves alone.",
    )
    parser.add_argument(
        "--overlay", action="store_true", help="Draw all the runs together, whatever their games."
    )
    parser.add_settings(ScoringSettings, ("episodes", "seed"))
    parser.add_trust()
    return parser


def run(arguments: Namespace) -> Result:
    from playfield.api.reporting import write_report

    settings = parse(ScoringSettings, {"episodes": 10} | given(arguments, ("episodes", "seed")), "")
    runs, filmed = write_report(
        arguments.runs, arguments.out, settings, arguments.trust_code, arguments.overlay
    )
    data = {"out": str(arguments.out), "runs": list(map(str, runs))}
    following = ["watch", filmed[0]] if filmed else ["eval", runs[0]]
    trust = ["--trust-code"] * arguments.trust_code
    return Result(data, f"Wrote {arguments.out}", command(*following, *trust))
