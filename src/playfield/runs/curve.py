"""A run's training score as a small SVG, which needs no plotting library."""

from pathlib import Path

import numpy as np

from playfield.core.errors import BadInputError
from playfield.core.formatting import format_score
from playfield.runs.store.history import read_metrics

_LEFT, _WIDTH, _TOP, _HEIGHT = 60, 400, 10, 120


def learning_curve(run: Path) -> str:
    """Empty if the run has fewer than two scores."""
    try:
        metrics = read_metrics(run)
    except BadInputError:
        return ""
    name = next((x for x in ("route_score", "rating", "score") if len(metrics.get(x, ())) > 1), "")
    if not name:
        return ""
    steps, values = metrics[name].T
    xs = _LEFT + _WIDTH * steps / steps[-1]
    ys = _TOP + _HEIGHT * (values.max() - values) / (np.ptp(values) or 1)
    line = " ".join(f"{x:.0f},{y:.0f}" for x, y in zip(xs, ys, strict=True))
    bottom, right = _TOP + _HEIGHT, _LEFT + _WIDTH
    labels = [
        (_LEFT - 6, _TOP + 4, format_score(values.max())),
        (_LEFT - 6, bottom + 4, format_score(values.min())),
        (right, bottom + 16, f"{name.replace('_', ' ')} in training, over {steps[-1]:,.0f} steps"),
    ]
    return (
        f'<svg width="{right + 10}" height="{bottom + 24}" font-size="12" fill="currentColor">'
        f'<path d="M{_LEFT},{_TOP} V{bottom} H{right}" fill="none" stroke="#94a3b8"/>'
        f'<polyline points="{line}" fill="none" stroke="#0284c7" stroke-width="2"/>'
        + "".join(f'<text x="{x}" y="{y}" text-anchor="end">{text}</text>' for x, y, text in labels)
        + "</svg>"
    )
