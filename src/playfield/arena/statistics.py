"""How sure a score is, and how it compares with people's."""

import csv
from collections.abc import Sequence
from importlib import resources

import numpy as np
from numpy.typing import ArrayLike

ELO = 400 / np.log(10)
"""Rating points for each unit of log-odds."""
_RESAMPLES = 2000
_NEWTON_STEPS = 50


def bootstrap_interval(scores: np.ndarray) -> tuple[float, float]:
    """The 95% percentile bootstrap interval of the mean. The same scores give the same interval."""
    rng = np.random.default_rng(0)
    means = [rng.choice(scores, len(scores)).mean() for _ in range(_RESAMPLES)]
    return _middle_95(means)


def _middle_95(draws: ArrayLike) -> tuple[float, float]:
    low, high = np.percentile(np.asarray(draws), [2.5, 97.5])
    return float(low), float(high)


def stratified_interval(levels: Sequence[np.ndarray]) -> tuple[float, float]:
    """The same for games on fixed levels: each level is resampled apart (Agarwal et al. 2021), so
    that the gaps between levels do not count as luck."""
    scores = np.concatenate(levels)
    if len(levels) == 1 or max(map(len, levels)) == 1:  # one game shows nothing of its level's luck
        return bootstrap_interval(scores)
    rng, errors = np.random.default_rng(0), np.zeros(_RESAMPLES)
    for level in levels:
        # Resampling n games gives only (n - 1) / n of their variance.
        spread = (level - level.mean()) * np.sqrt(len(level) / max(1, len(level) - 1))
        errors += [rng.choice(spread, len(level)).sum() for _ in range(_RESAMPLES)]
    return _middle_95(scores.mean() + errors / len(scores))


def bounded_interval(scores: np.ndarray, worst: float, best: float) -> tuple[float, float]:
    """For scores that may be few or all alike: the Bayesian bootstrap (Rubin 1981), with half a
    game added at each bound. For wins and losses, that is Jeffreys' interval."""
    values, counts = np.unique(scores, return_counts=True)
    weights = np.random.default_rng(0).dirichlet([*counts, 0.5, 0.5], _RESAMPLES)
    return _middle_95(weights @ [*values, worst, best])


def points(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """1 where the first standing is the higher, and a half for a tie."""
    return np.where(np.isclose(own, other, rtol=1e-12, atol=1e-9), 0.5, own > other)


def outcomes(standings: np.ndarray, own: np.ndarray) -> np.ndarray:
    """For the agent that holds the seats marked in `own` [games, P]: 1 for a game in which it
    alone came first, 0 for one in which it shared first place, and otherwise -1."""
    first = points(standings, standings.max(axis=1, keepdims=True)) > 0
    return np.where((first & own).any(axis=1), ~(first & ~own).any(axis=1), -1)


def ratings(won: np.ndarray, prior: np.ndarray | float = 0.5) -> np.ndarray:
    """Bradley-Terry strengths on the Elo scale, with mean 0, from the points that each agent took
    from each other one, [..., A, A]. `prior` adds points, by default a draw for each pair, which
    keeps the strengths finite."""
    count = won.shape[-1]
    won = (won + prior) * (1 - np.eye(count))
    meetings, strength = won + won.swapaxes(-1, -2), np.zeros(won.shape[:-1])
    for _ in range(_NEWTON_STEPS):
        prob = 1 / (1 + np.exp(strength[..., None, :] - strength[..., None]))
        weights = meetings * prob * (1 - prob)
        curvature = np.eye(count) * weights.sum(axis=-1, keepdims=True) - weights + 1
        surplus = (won - meetings * prob).sum(axis=-1, keepdims=True)
        strength += np.linalg.solve(curvature, surplus)[..., 0].clip(-1, 1)
    return np.asarray(ELO * (strength - strength.mean(axis=-1, keepdims=True)))


def human_normalised(game: str, score: float) -> float | None:
    """0 is random play and 1 is a human tester."""
    known = baselines(game)
    return known and (score - known[0]) / (known[1] - known[0])


def baselines(game: str) -> tuple[float, float] | None:
    """An Atari game's random and human scores, from DeepMind's DQN Zoo."""
    table = resources.files(__package__).joinpath("atari_baselines.csv").read_text("utf-8")
    for row in csv.DictReader(table.splitlines()):
        if row["game"] == game:
            return float(row["random"]), float(row["human"])
    return None


def interquartile_mean(scores: np.ndarray) -> np.ndarray:
    """Of the middle half along the last axis, as in Agarwal et al. 2021."""
    trimmed = scores.shape[-1] // 4
    return np.asarray(np.sort(scores)[..., trimmed : scores.shape[-1] - trimmed].mean(axis=-1))


def iqm_interval(scores: np.ndarray) -> tuple[float, float]:
    resampled = np.random.default_rng(0).choice(scores, (_RESAMPLES, len(scores)))
    return _middle_95(interquartile_mean(resampled))


def win_prob(own: np.ndarray, other: np.ndarray) -> float:
    """That a run of one setting scores above a run of another. A tie counts half."""
    return float(points(own[:, None], other).mean())
