from argparse import Namespace
from pathlib import Path

from playfield.cli.output import Result, command
from playfield.cli.parsing import Parser, given
from playfield.runs.config.settings import ScoringSettings


def parser() -> Parser:
    parser = Parser(
        "play", "Play a game yourself, until you quit. Your scores and moves are logged."
    )
    parser.add_argument("game", metavar="GAME", help="Any game with one choice a step, or a pad.")
    parser.add_argument(
        "--against",
        dest="opponents",
        nargs="+",
        metavar="AGENT",
        help="The other players. By default, random.",
    )
    parser.add_settings(ScoringSettings, ("episodes", "seed", "levels", "simulations"))
    parser.add_argument("--terminal", action="store_true", help="For a game that renders text.")
    parser.add_argument(
        "--keys",
        nargs="+",
        default=(),
        metavar="KEY=ACTION",
        help="Such as left=2 right=1 none=0, with actions as the game's own code numbers them.",
    )
    parser.add_argument("--log", type=Path, metavar="FILE.json", help="By default, under runs.")
    parser.add_sections("game")
    return parser


def run(arguments: Namespace) -> Result:
    from playfield.api.playing import play_by_hand
    from playfield.games.names import names_code

    options = given(arguments, ("episodes", "seed", "levels", "opponents", "simulations"))
    log, path = play_by_hand(
        arguments.game,
        options,
        arguments.game_settings,
        arguments.terminal,
        arguments.log,
        arguments.keys,
    )
    scores = [game.score for game in log.games if game.finished]
    if not log.games:
        return Result({"log": None, "scores": []}, "No move was made.")
    listed = ", ".join(f"{score:g}" for score in scores) or "no game ended"
    text = f"Your scores: {listed}. Logged in {path}"
    following = command(
        "watch", path, "--video", "me.mp4", *["--trust-code"] * names_code(log.game)
    )
    return Result({"log": str(path), "scores": scores}, text, following)
