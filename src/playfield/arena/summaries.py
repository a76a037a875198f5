"""Evaluations as a table, for a terminal or a notebook."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from playfield.core.formatting import ROUTE, Table, format_interval, format_score

if TYPE_CHECKING:
    from playfield.arena.evaluation import Evaluation


def _cells(row: "Evaluation") -> dict[str, str]:
    return {
        "agent": row.agent,
        "game": row.game,
        **({"level": row.level} if row.level else {}),
        **({"other seats": ", ".join(row.opponents)} if row.opponents else {}),
        "games": str(len(row.scores)),
        "mean": format_score(row.mean),
        "95% interval": "-" if row.route else format_interval(row.ci95),
        "worst tenth": format_score(row.worst_tenth),
        **({} if row.human_normalised is None else {"of human": f"{row.human_normalised:.0%}"}),
        "length": f"{sum(row.lengths) / len(row.lengths):,.0f}",
        # The space keeps a measure named `mean` or `length` from taking that column's place.
        **{f"{name} ": format_score(x) for name, x in (row.objectives | row.metrics).items()},
    }


def summary(rows: Sequence["Evaluation"]) -> tuple[Table, list[str]]:
    """The table, and the notes that go under it."""
    cells = list(map(_cells, rows))
    columns = list(
        dict.fromkeys(name for row in sorted(cells, key=len, reverse=True) for name in row)
    )
    notes = [f"{row.agent} is {ROUTE}." for row in rows if row.route]
    notes += [
        f"{row.agent}: {row.truncated} of {len(row.scores)} games were cut off at the time limit."
        for row in rows
        if row.truncated and not row.route
    ]
    notes += [
        f"{row.agent}: {row.repeats} of {len(row.scores)} games only repeated an earlier one, "
        "which the interval allows for. `playfield match` varies the openings."
        for row in rows
        if row.repeats
    ]
    return [columns, *([row.get(name, "-") for name in columns] for row in cells)], notes
