"""Scores and tables as people read them."""

import html
from collections.abc import Sequence

Table = Sequence[Sequence[str]]
"""Its first row has the headings."""
ROUTE = "a route: fixed actions from one recorded start, and not an agent that can react"


def format_score(value: float) -> str:
    """At least three significant figures, however small the score: 1,234, 15.7, 0.0123."""
    size = abs(value)
    if size == 0:
        return "0.00"
    if not 1 <= size < 1e15:
        return f"{value:#.3g}"
    return f"{value:,.{0 if size >= 1000 else 1 if size >= 10 else 2}f}"


def format_interval(ends: Sequence[float]) -> str:
    return " to ".join(map(format_score, ends))


def html_table(rows: Table) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row("td", cells) for cells in rows[1:])
    return f"<table><thead>{row('th', rows[0])}</thead><tbody>{body}</tbody></table>"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02d}:{rest:02d}" if hours else f"{minutes}:{rest:02d}"
