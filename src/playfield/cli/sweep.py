from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from playfield.cli import train
from playfield.cli.output import Result, command, table
from playfield.cli.parsing import Parser, given
from playfield.core.errors import BadInputError
from playfield.core.formatting import format_score
from playfield.core.settings import parse
from playfield.runs.config.settings import SweepSettings

if TYPE_CHECKING:
    from playfield.experiments.sweeps.standings import Standing


def parser() -> Parser:
    parser = Parser(
        "sweep",
        "Train each learner and setting with several seeds, one run to a core, and compare their "
        "evaluations. If it is stopped, the same command goes on.",
    )
    parser.add_argument(
        "game",
        nargs="?",
        metavar="GAME",
        help="As for train, or atari-5 for that benchmark's games.",
    )
    parser.add_argument(
        "--algo", dest="algos", nargs="+", action="extend", metavar="NAME", help="The learners."
    )
    parser.add_settings(SweepSettings)
    parser.add_argument(
        "--grid",
        nargs="+",
        action="extend",
        metavar="KEY=A,B",
        help="Values to try, as algo.lr=0.001,0.01.",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="By default, under runs.")
    parser.add_argument("--resume", action="store_true", help="It always does.")
    train.add_run_flags(parser)
    return parser


def run(arguments: Namespace) -> Result:
    from playfield.experiments.job_log import BEST
    from playfield.experiments.sweeps.sweep import Sweep, SweepRequest

    if str(arguments.game).lower().replace("_", "-") in ("atari-5", "atari5"):
        return _atari_5(arguments)
    settings = parse(SweepSettings, given(arguments, SweepSettings.__dataclass_fields__), "")
    options = given(arguments, ("algos", "grid", "out", "config", "trust_code", "cluster"))
    out, rows = Sweep(
        SweepRequest(flags=train.flags(arguments), settings=settings, **options)
    ).run()
    header = ("setting", "runs", "interquartile mean", "95% interval", "beats the best")
    lines = [table([header, *(_cells(row, rows[0]) for row in rows)])]
    lines += [f"{row.setting} failed: {row.error.splitlines()[0]}" for row in rows if row.error]
    lines += ["The same command tries the failed runs again."] * any(row.failed for row in rows)
    best = str(out / BEST) if rows[0].scores else None
    data = {"out": str(out), "best": best, "settings": list(map(asdict, rows))}
    if best is None:
        return Result(data, "\n".join(lines), error="Every run failed.", status=1)
    return Result(data, "\n".join(lines), command("train", "--config", best))


def _atari_5(arguments: Namespace) -> Result:
    from playfield.api.atari_5 import estimates, train_each
    from playfield.cli.evaluate import report
    from playfield.runs.session import TrainRequest

    if given(arguments, ("seeds", "trials", "grid", "cluster")) or len(arguments.algos or ()) > 1:
        raise BadInputError(
            "`sweep atari-5` trains each game once, with one setting. To compare learners, "
            "settings or seeds, run it for each with another --out."
        )
    arguments.algo, out = (arguments.algos or [None])[0], arguments.out or Path("runs/atari-5")
    request = TrainRequest(
        flags=train.flags(arguments), **given(arguments, ("config", "trust_code"))
    )
    results = train_each(request, out, arguments.eval_episodes or 30)
    shares = {x.game: x.human_normalised for x in results if x.human_normalised is not None}
    data, text = report(results)
    found = estimates(shares) if len(shares) == len(results) else {}
    lines = [
        f"{name} estimates a median of {x:.0f}% of a human's score." for name, x in found.items()
    ]
    lines = lines or ["There is no estimate, as people's scores are for the usual rules."]
    return Result({"out": str(out), **data, "estimates": found}, "\n".join([text, *lines]))


def _cells(row: "Standing", best: "Standing") -> tuple[str, ...]:
    missing = [
        f"{count} {why}" for count, why in ((row.failed, "failed"), (row.pruned, "pruned")) if count
    ]
    return (
        row.setting,
        ", ".join([str(len(row.scores)), *missing]),
        "-" if row.iqm is None else format_score(row.iqm),
        " to ".join(map(format_score, row.ci95)) if row.ci95 and len(row.scores) > 1 else "-",
        f"{row.beats[best.setting]:.0%}" if best.setting in row.beats else "-",
    )
