from argparse import Namespace

from playfield.api.listing import KINDS, summaries
from playfield.cli.output import Result, table
from playfield.cli.parsing import Parser

_NEXT = {
    "games": "playfield train GAME",
    "algos": "playfield train GAME --algo NAME",
    "presets": "playfield train GAME --preset NAME",
    "agents": "playfield eval NAME --game GAME",
}


def parser() -> Parser:
    parser = Parser("list", "List what there is to choose from.")
    parser.add_argument("kind", metavar="|".join(KINDS))
    return parser


def run(arguments: Namespace) -> Result:
    kind = arguments.kind.lower()
    found = summaries(kind)
    return Result({"names": list(found)}, table(list(found.items())), _NEXT[kind])
