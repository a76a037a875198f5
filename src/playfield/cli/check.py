import dataclasses
from argparse import Namespace

from playfield.cli.output import Result, command
from playfield.cli.parsing import Parser


def parser() -> Parser:
    parser = Parser("check", "Play a game at random, test that it behaves, and say what to fix.")
    parser.add_argument("game", metavar="GAME", help="Usually your own, as my_game.py:Name.")
    parser.add_sections("game")
    return parser


def run(arguments: Namespace) -> Result:
    from playfield.api.games import check, default_setup

    findings = check(arguments.game, arguments.game_settings)
    passed = all(finding.result != "failed" for finding in findings)
    setup = default_setup(arguments.game, arguments.game_settings) if passed else []
    lines = [f"{f.result:<7} {f.check:<8} {f.advice}".rstrip() for f in findings]
    return Result(
        {
            "passed": passed,
            "checks": [dataclasses.asdict(finding) for finding in findings],
            "setup": setup,
        },
        "\n".join([*lines, *([""] if setup else []), *setup]),
        command("train" if passed else "check", arguments.game, *arguments.section_words),
        status=0 if passed else 1,
    )
