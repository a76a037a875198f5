"""Learning curves. The seeds of one setting are their mean, in a band from lowest to highest."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from playfield.core.errors import missing_extra
from playfield.runs.store.history import History

Groups = Mapping[str, Sequence[History]]

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b21a8", "#525252")
PNG_SOFTWARE = "Playfield report"
_PNG_COLUMNS = 3


class Chart(NamedTuple):
    title: str
    series: str = ""
    """A key of `History.series`, or none for the training score."""
    note: str = ""
    against: str = "steps"

    def points(self, run: History) -> np.ndarray:
        if self.series:
            return run.series.get(self.series, np.zeros((0, 2)))
        return run.curve[:, [int(self.against == "minutes"), 2]]


_SCORE = Chart("training score")
_CHARTS = (
    Chart(
        "rating", "rating", "Elo against its past selves. In self-play, this shows the progress."
    ),
    _SCORE,
    _SCORE._replace(against="minutes"),
    Chart("champion's score", "champion", "The agent that evolution would keep."),
    Chart("game length", "length", "The steps in a game."),
    Chart("entropy", "entropy", "How random the actions are. At 0, discrete ones never vary."),
    Chart("KL divergence", "kl", "How far an update moves the policy. Spikes can undo learning."),
    Chart(
        "explained variance",
        "explained_variance",
        "How well the value function predicts returns: 1 is perfect, and 0 no use.",
    ),
    Chart("loss", "loss", "The error of the action values. It may grow as the scores do."),
    Chart("epsilon", "epsilon", "The chance of a random action."),
)


def charts_of(groups: Groups) -> list[Chart]:
    """The score's, and those for which some run has numbers."""
    logged = {name for runs in groups.values() for run in runs for name in run.series}
    return [chart for chart in _CHARTS if not chart.series or chart.series in logged]


def new_figure(**options: Any) -> Any:
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise missing_extra("A report", "report") from error
    return Figure(layout="constrained", **options)


def _plot(plot: Any, groups: Groups, chart: Chart = _SCORE) -> None:
    from matplotlib.ticker import EngFormatter, MaxNLocator

    for number, runs in enumerate(groups.values()):
        if curves := [points for points in map(chart.points, runs) if len(points)]:
            x = np.unique(np.concatenate([curve[:, 0] for curve in curves]))
            x, colour = x[:: -(len(x) // 300 + 1)][::-1], COLOURS[number % len(COLOURS)]
            # A seed that has ended keeps its last value, or the end would be one seed's alone.
            y = np.array([np.interp(x, *curve.T) for curve in curves])
            plot.plot(x, y.mean(axis=0), color=colour, marker="o" * (len(x) < 3), lw=1.3)
            plot.fill_between(x, y.min(axis=0), y.max(axis=0), color=colour, alpha=0.18, lw=0)
    if not plot.lines:
        plot.text(0.5, 0.5, "no game has ended", ha="center", transform=plot.transAxes)
    plot.set(xlabel=chart.against, ylabel=chart.title, xlim=(0, None))
    if chart.series == "explained_variance":  # which has no lower bound
        plot.set_ylim(float(np.clip(plot.get_ylim()[0], -1, 0)), 1.05)
    plot.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if chart.against == "steps":
        plot.xaxis.set_major_formatter(EngFormatter(sep=""))
    plot.grid(color="#e5e7eb")
    plot.spines[["top", "right"]].set_visible(False)


def curve_svg(groups: Groups, chart: Chart) -> bytes:
    _plot((figure := new_figure(figsize=(3.8, 2.6))).subplots(), groups, chart)
    figure.savefig(data := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return data.getvalue()


def curves_png(games: Mapping[str, Groups]) -> bytes:
    heights = [sum(_inches(groups)) for groups in games.values()]
    figure = new_figure(figsize=(4 * _PNG_COLUMNS, sum(heights)))
    parts = figure.subfigures(len(games), squeeze=False, height_ratios=heights)
    for (game, groups), (part,) in zip(games.items(), parts, strict=True):
        key, body = part.subfigures(2, height_ratios=_inches(groups))
        _key(key, game, list(groups))
        grid = body.add_gridspec(_rows(groups), _PNG_COLUMNS)
        for place, chart in enumerate(charts_of(groups)):
            _plot(body.add_subplot(grid[place]), groups, chart)
    figure.savefig(data := io.BytesIO(), format="png", dpi=110, metadata={"Software": PNG_SOFTWARE})
    return data.getvalue()


def _rows(groups: Groups) -> int:
    return math.ceil(len(charts_of(groups)) / _PNG_COLUMNS)


def _inches(groups: Groups) -> tuple[float, float]:
    """The heights of a game's key and of its charts."""
    return 0.55 + 0.22 * len(groups), 2.8 * _rows(groups)


def _key(figure: Any, game: str, names: Sequence[str]) -> None:
    from matplotlib.lines import Line2D

    lines = [Line2D([], [], color=COLOURS[i % len(COLOURS)], lw=3) for i in range(len(names))]
    title = {"title": game, "title_fontproperties": {"weight": "bold", "size": 13}}
    key = figure.legend(lines, names, loc="upper left", alignment="left", frameon=False, **title)
    for text in (key.get_title(), *key.get_texts()):
        text.set_parse_math(False)
