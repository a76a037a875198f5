"""A sweep's table."""

from dataclasses import dataclass

import numpy as np

from playfield.arena.statistics import interquartile_mean, iqm_interval, win_prob
from playfield.experiments.sweeps.search import History


@dataclass(frozen=True, kw_only=True)
class Standing:
    setting: str
    scores: list[float]
    """Of each seed that finished."""
    failed: int
    pruned: int
    iqm: float | None
    ci95: tuple[float, float] | None
    beats: dict[str, float]
    """The chance that one of its runs beats one of each other setting's."""
    error: str
    number: int
    """Its place in the order of running, from 0."""


def standings(history: History) -> list[Standing]:
    """Best first, with any setting that has runs missing after those that have all."""
    scores = [
        np.array([v.score for v in verdicts if v.score is not None]) for _, verdicts in history
    ]
    rows = [
        Standing(
            setting=setting.label,
            scores=own.tolist(),
            failed=sum(verdict.status == "failed" for verdict in verdicts),
            pruned=sum(verdict.status == "pruned" for verdict in verdicts),
            iqm=float(interquartile_mean(own)) if len(own) else None,
            ci95=iqm_interval(own) if len(own) else None,
            beats={
                other.label: win_prob(own, theirs)
                for (other, _), theirs in zip(history, scores, strict=True)
                if other is not setting and len(own) and len(theirs)
            },
            error=next((verdict.error for verdict in verdicts if verdict.error), ""),
            number=number,
        )
        for number, ((setting, verdicts), own) in enumerate(zip(history, scores, strict=True))
    ]
    return sorted(
        rows, key=lambda row: (row.iqm is None, bool(row.failed + row.pruned), -(row.iqm or 0))
    )
