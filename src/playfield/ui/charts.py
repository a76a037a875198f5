"""Learning curves. The seeds of one setting are their mean, in a band from lowest to highest."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from playfield.core.errors import missing_extra
from playfield.runs.store.history import History

Groups = Mapping[str, Sequence[History]]

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b21a8", "#525252")
AXES = ("steps", "minutes")
PNG_SOFTWARE = "Playfield report"


def new_figure(**options: Any) -> Any:
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise missing_extra("A report", "report") from error
    return Figure(layout="constrained", **options)


def _plot(plot: Any, groups: Groups, axis: int) -> list[tuple[Any, str]]:
    """Returns each line with its name."""
    from matplotlib.ticker import EngFormatter

    lines = []
    for number, (name, runs) in enumerate(groups.items()):
        if curves := [run.curve for run in runs if len(run.curve)]:
            x, colour = (
                np.unique(np.concatenate([c[:, axis] for c in curves])),
                COLOURS[number % len(COLOURS)],
            )
            x = x[:: -(len(x) // 300 + 1)][::-1]
            # A seed that has ended keeps its last score, or the end would be one seed's alone.
            y = np.array([np.interp(x, c[:, axis], c[:, 2]) for c in curves])
            lines.append(
                (
                    plot.plot(x, y.mean(axis=0), color=colour, marker="o" * (len(x) < 3))[0],
                    name,
                )
            )
            plot.fill_between(x, y.min(axis=0), y.max(axis=0), color=colour, alpha=0.18, lw=0)
    if not lines:
        plot.text(0.5, 0.5, "no game has ended", ha="center", transform=plot.transAxes)
    plot.set(xlabel=AXES[axis], ylabel="training score", xlim=(0, None))
    if axis == 0:
        plot.xaxis.set_major_formatter(EngFormatter(sep=""))
    plot.grid(color="#e5e7eb")
    plot.spines[["top", "right"]].set_visible(False)
    return lines


def curve_svg(groups: Groups, axis: int) -> bytes:
    _plot((figure := new_figure(figsize=(4.6, 3.1))).subplots(), groups, axis)
    figure.savefig(data := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return data.getvalue()


def curves_png(games: Mapping[str, Groups]) -> bytes:
    figure = new_figure(figsize=(11, 4 * len(games)))
    for (game, groups), plots in zip(
        games.items(), figure.subplots(len(games), 2, squeeze=False), strict=True
    ):
        _plot(plots[1], groups, 1)
        plots[0].set_title(game, loc="left", parse_math=False)
        if lines := _plot(plots[0], groups, 0):
            for label in plots[0].legend(*zip(*lines, strict=True), frameon=False).get_texts():
                label.set_parse_math(False)
    figure.savefig(data := io.BytesIO(), format="png", dpi=110, metadata={"Software": PNG_SOFTWARE})
    return data.getvalue()
