from argparse import Namespace
from pathlib import Path
from typing import Any

from playfield.cli.output import Result, command
from playfield.cli.parsing import Parser, given
from playfield.core.errors import BadInputError
from playfield.core.settings import parse
from playfield.runs.config.settings import ServingSettings

_ENDINGS = {
    "steps": "The steps were used up",
    "time": "The time ran out",
    "disconnect": "The agent left",
}


def parser() -> Parser:
    parser = Parser("contest serve", "Serve a single-player game to one agent, as the contest did.")
    parser.add_argument("game", metavar="GAME", help="runner, retro:Airstriker-Genesis, pong, ...")
    parser.add_argument("--socket", required=True, type=Path, metavar="DIR", help="Made if needed.")
    parser.add_argument("--out", type=Path, metavar="DIR", help="For monitor.csv and log.csv.")
    parser.add_settings(ServingSettings)
    parser.add_sections("game")
    return parser


def run(arguments: Namespace) -> Result:
    from playfield.api.serving import contest_env, serve
    from playfield.contest.server import Terms

    settings = parse(ServingSettings, given(arguments, ServingSettings.__dataclass_fields__), "")
    if (out := arguments.out) and (out.is_file() or (out / "monitor.csv").exists()):
        raise BadInputError(f"{out} holds earlier results. Choose another --out.")
    env = contest_env(arguments.game, settings.levels, arguments.game_settings, settings.seed)
    seconds = settings.minutes and 60 * settings.minutes
    terms = Terms(steps=settings.steps, seconds=seconds, shared=settings.shared)
    served = serve(env, arguments.socket, terms, out)
    return Result(served, summary(served), command("contest", "score", arguments.game, "--help"))


def summary(served: dict[str, Any]) -> str:
    text = f"{_ENDINGS[served['ended_by']]} after {served['steps']:,} steps."
    if served["episodes"]:
        text += f" Mean score of {served['episodes']:,} games: {served['score']:,.2f}."
    if cut := served["cut_off"]:
        text += f" One game was cut off at step {cut['length']:,}, with {cut['score']:,.2f}."
    return text
