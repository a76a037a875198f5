from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from playfield.cli import train
from playfield.cli.output import Result, command
from playfield.cli.parsing import Parser
from playfield.runs.config.settings import RunSettings


def parser() -> Parser:
    parser = Parser(
        "teach", "Coach an agent as it plays: Up for good, Down for bad. Quitting saves."
    )
    parser.add_argument("game", metavar="GAME", help="A game for one player.")
    parser.add_argument(
        "--out", type=Path, metavar="RUN", help="A new folder, or a lesson to go on with."
    )
    parser.add_argument(
        "--coach",
        metavar="AGENT",
        help="A scripted coach in your place, who likes this agent's moves.",
    )
    parser.add_settings(RunSettings, ("steps", "seed", "levels", "init"))
    parser.add_trust()
    parser.add_sections("game", "algo")
    parser.set_defaults(algo="tamer")
    return parser


def run(arguments: Namespace) -> Result:
    from playfield.api.teaching import teach
    from playfield.runs.session import TrainRequest

    out = arguments.out
    request = TrainRequest(
        flags=train.flags(arguments), out=out, resume=bool(out), trust_code=arguments.trust_code
    )
    result = train.outcome_of(lambda: teach(request, arguments.coach))
    coach = "scripted" if arguments.coach else "person"
    following = command("eval", result.data["run"], "--game", arguments.game)
    text = (
        result.text and f"{result.text} Its coach was {'scripted' if arguments.coach else 'you'}."
    )
    return replace(result, data=result.data | {"coach": coach}, text=text, next_command=following)
