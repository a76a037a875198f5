"""How sure a score is, and how it compares with people's."""

import csv
from importlib import resources

import numpy as np

_RESAMPLES = 2000


def bootstrap_interval(scores: np.ndarray) -> tuple[float, float]:
    """The 95% percentile bootstrap interval of the mean. The same scores give the same interval."""
    rng = np.random.default_rng(0)
    means = [rng.choice(scores, len(scores)).mean() for _ in range(_RESAMPLES)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def human_normalised(game: str, score: float) -> float | None:
    """0 is random play and 1 is a human tester. The figures are from DeepMind's DQN Zoo."""
    table = resources.files(__package__).joinpath("atari_baselines.csv").read_text("utf-8")
    for row in csv.DictReader(table.splitlines()):
        if row["game"] == game:
            return (score - float(row["random"])) / (float(row["human"]) - float(row["random"]))
    return None
