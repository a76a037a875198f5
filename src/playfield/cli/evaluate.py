import dataclasses
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from playfield.cli.output import Result, command, game_flags, table
from playfield.cli.parsing import Parser, given
from playfield.core.errors import BadInputError
from playfield.runs.config.settings import ScoringSettings

if TYPE_CHECKING:
    from playfield.arena.evaluation import Evaluation

AGENT_HELP = "A run folder, an agent file, FILE.py[:NAME], or a name in `playfield list agents`."


def parser() -> Parser:
    parser = Parser("eval", "Score agents on whole games: 30, unless you say otherwise.")
    parser.add_argument(
        "agents", nargs="+", metavar="AGENT", help=f"{AGENT_HELP} Or a folder of them."
    )
    add_playing_flags(parser)
    parser.add_settings(ScoringSettings, ["cores"])
    parser.add_argument("--log", metavar="FILE.json", help="Write the games as a play log.")
    parser.add_cluster()
    return parser


def add_playing_flags(parser: Parser) -> None:
    parser.add_argument("--game", help="By default, the game that the agent was trained on.")
    parser.add_settings(ScoringSettings, ("episodes", "seed", "levels", "opponents", "simulations"))
    rule = parser.add_mutually_exclusive_group()
    rule.add_argument(
        "--greedy", action="store_const", const=True, help="Take the likeliest action."
    )
    rule.add_argument(
        "--sample", action="store_const", const=False, dest="greedy", help="Sample one."
    )
    rule.add_argument(
        "--epsilon", metavar="E", help="Act greedily, but at random with this chance."
    )
    parser.add_argument(
        "--weights",
        nargs="+",
        metavar="NAME=W",
        help="For a decision-values agent: each objective's weight. The others keep 1.",
    )
    parser.add_argument(
        "--order", nargs="+", metavar="NAME", help="Let each objective overrule those after it."
    )
    parser.add_argument(
        "--no-decision-values",
        action="store_false",
        dest="decision_values",
        help="The ablation: every objective votes as if all were at stake.",
    )
    parser.add_trust()
    parser.add_sections("game")


def playing_options(arguments: Namespace) -> dict[str, Any]:
    names = (*ScoringSettings.__dataclass_fields__, "game", "game_settings", "trust_code")
    priorities = ("weights", "order", "decision_values")
    return {**given(arguments, names + priorities), "progress": True}


def same_game_flags(arguments: Namespace) -> list[str]:
    """What the next command needs in order to find the same game."""
    game = ["--game", arguments.game] if arguments.game else []
    opponents = ["--opponents", *arguments.opponents] if arguments.opponents else []
    levels = ["--levels", *arguments.levels] if arguments.levels else []
    settings = game_flags(arguments.game_settings)
    return game + settings + levels + opponents + ["--trust-code"] * arguments.trust_code


def run(arguments: Namespace) -> Result:
    from playfield.api.panel import can_be_filmed, evaluate_all
    from playfield.runs.agent_paths import check_agent, expand

    agents = [check_agent(agent) for name in arguments.agents for agent in expand(name)]
    options = playing_options(arguments)
    if arguments.log and (len(agents) > 1 or arguments.cluster):
        raise BadInputError("--log is for one agent, with no --cluster. Score the others apart.")
    results = evaluate_all(agents, options | given(arguments, ["log"]), arguments.cluster or "")
    best, following = max(results, key=lambda result: result.mean), ""
    if can_be_filmed(best.agent, best.game, options):
        flags = same_game_flags(arguments)
        following = command("watch", best.agent, *flags, "--video", "agent.mp4")
    data, text = report(results)
    if arguments.log:
        data, text = data | {"log": arguments.log}, f"{text}\nWrote {arguments.log}"
    return Result(data, text, following)


def report(results: Sequence["Evaluation"]) -> tuple[dict[str, Any], str]:
    from playfield.arena.summaries import summary

    rows = [level for result in results for level in result.levels or [result]]
    cells, notes = summary(rows)
    data = [
        {k: v for k, v in dataclasses.asdict(row).items() if k != "levels"}
        | {"worst_tenth": row.worst_tenth}
        for row in rows
    ]
    return {"results": data}, "\n".join([table(cells), *notes])
