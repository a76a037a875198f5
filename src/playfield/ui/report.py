"""One HTML page that compares runs. It has no scripts, and fetches nothing."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from importlib import resources
from pathlib import Path

from playfield.arena.evaluation import Evaluation
from playfield.core.formatting import duration, format_score
from playfield.runs.progress import Verdict
from playfield.runs.store.history import History
from playfield.ui.charts import COLOURS, PNG_SOFTWARE, Chart, Groups, charts_of, curve_svg
from playfield.ui.variants import as_typed, differing, with_short_paths

_MISSING = "missing"
_START = '<!doctype html><html lang="en"><meta charset="utf-8"><title>Playfield report</title>'
_POLICY = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"
_PHASES = {"game": "game", "act": "choosing", "learn": "learning", "checkpoint": "saving"}


@dataclass
class Played:
    """What playing a run's agent showed."""

    result: Evaluation | None = None
    verdict: Verdict | None = None
    clip: bytes = b""
    why_not: str = ""


@dataclass
class Section:
    groups: Groups
    played: dict[Path, Played] = field(default_factory=dict)
    random: dict[Path, Evaluation] = field(default_factory=dict)
    """For each game, set of rules and levels, by the first run that has it."""
    human: float | None = None
    """Only if some run has the rules that it holds for."""

    @property
    def runs(self) -> list[History]:
        return [run for runs in self.groups.values() for run in runs]


def page(sections: Mapping[str, Section]) -> str:
    style = resources.files(__package__).joinpath("report.css").read_text("utf-8")
    body = "".join(_section(game, section) for game, section in sections.items())
    return (
        f'{_START}<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f'<link rel="icon" href="data:,"><style>{style}</style>'
        f"<h1>Playfield report</h1>{body}</html>"
    )


def is_report(data: bytes) -> bool:
    """As a page, or as a PNG of the curves."""
    is_png = data.startswith(b"\x89PNG") and f"Software\0{PNG_SOFTWARE}".encode() in data[:1000]
    return is_png or data.startswith(_START.encode())


def _text(text: str) -> str:
    return escape(with_short_paths(text))


def _section(game: str, section: Section) -> str:
    key = "".join(
        f'<li><i style="background:{COLOURS[i % len(COLOURS)]}"></i>{_text(name)} '
        f'<span class="note">{len(runs)} run{"s" * (len(runs) > 1)}</span></li>'
        for i, (name, runs) in enumerate(section.groups.items())
    )
    charts = "".join(_chart(section.groups, chart) for chart in charts_of(section.groups))
    clips = "".join(_clip(run.path, section.played[run.path]) for run in section.runs)
    return (
        f'<h2>{_text(game)}</h2><h3>Learning</h3><ul>{key}</ul><div class="tiles">{charts}</div>'
        '<p class="note">A band runs from the lowest seed to the highest. A seed that ended early '
        "keeps its last value.</p>"
        f"<h3>Evaluation</h3>{_scores(section)}{_verdicts(section)}"
        f"<h3>Settings that differ</h3>{_settings(section.groups)}"
        f"<h3>Where the time went</h3>{_times(section.runs)}"
        f'<h3>Clips</h3><div class="tiles clips">{clips}</div>'
    )


def _chart(groups: Groups, chart: Chart) -> str:
    source = _inline("image/svg+xml", curve_svg(groups, chart))
    return (
        f'<figure><img alt="{escape(chart.title)} against {chart.against}" src="{source}">'
        f"<figcaption>{chart.note}</figcaption></figure>"
    )


def _verdicts(section: Section) -> str:
    items = "".join(
        f"<dt>{_text(str(path))}</dt><dd>{_text(str(verdict))}"
        + (f"<code>{_text(verdict.command)}</code></dd>" if verdict.command else "</dd>")
        for path, played in section.played.items()
        if (verdict := played.verdict)
    )
    return items and f"<h3>Verdicts</h3><dl>{items}</dl>"


def _inline(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def cell(text: str) -> str:
        return f'<td class="missing">{text}</td>' if text == _MISSING else f"<td>{_text(text)}</td>"

    top = "".join(f"<th>{_text(text)}</th>" for text in head)
    body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in rows)
    return f'<div class="scroll"><table><tr>{top}</tr>{body}</table></div>'


def _scores(section: Section) -> str:
    def row(name: str, result: Evaluation | None) -> list[str]:
        if result is None:
            return [name, _MISSING, "", ""]
        return [
            name,
            format_score(result.mean),
            " to ".join(map(format_score, result.ci95)),
            str(len(result.scores)),
        ]

    rows = [row(str(run.path), section.played[run.path].result) for run in section.runs]
    several, notes = len(section.random) > 1, []
    for path, result in section.random.items():
        rows.append(row("random play" + f", in the game of {path}" * several, result))
    if section.human is not None:
        name = "a human tester" + ", with the usual rules" * several
        rows.append([name, format_score(section.human), "", ""])
        notes.append("The human score is from DeepMind's DQN Zoo.")
    if any(played.result and played.result.opponents for played in section.played.values()):
        notes.append("Random players had the other seats.")
    return _table(("player", "mean", "95% interval", "games"), rows) + "".join(
        f'<p class="note">{note}</p>' for note in notes
    )


def _settings(groups: Groups) -> str:
    settings = [runs[0].settings for runs in groups.values()]
    if not (keys := differing(settings)):
        return '<p class="note">None, apart from seeds.</p>'
    return _table(
        ("setting", *groups),
        [[key, *(as_typed(each.get(key, "-")) for each in settings)] for key in keys],
    )


def _times(runs: Sequence[History]) -> str:
    rows = [
        [
            str(run.path),
            *(_seconds(run.spent[phase]) if phase in run.spent else _MISSING for phase in _PHASES),
        ]
        for run in runs
    ]
    return (
        _table(("run", *_PHASES.values()), rows)
        + '<p class="note">Learning may overlap the others.</p>'
    )


def _seconds(value: float) -> str:
    return f"{value:.1f} s" if value < 60 else duration(value)


def _clip(path: Path, played: Played) -> str:
    shown = f'<p class="missing">No clip. {_text(played.why_not)}</p>'
    if played.clip:
        source = _inline("video/mp4", played.clip)
        shown = f'<video controls autoplay loop muted playsinline src="{source}"></video>'
    return f"<figure>{shown}<figcaption>{_text(str(path))}</figcaption></figure>"
