"""How a run went, judged from its logs and its final evaluation.

A difference counts only if it is beyond noise, and large beside what the run has gained.
"""

import math
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from playfield.core.formatting import format_score
from playfield.runs.advice import Advice, Adviser
from playfield.runs.final_eval import TO_RANDOM_PLAY
from playfield.runs.progress import FinalEvaluation, Verdict, VerdictKind
from playfield.runs.stats import WINDOW
from playfield.runs.store.history import read_metrics, sample_games

_SURE, _LIKELY = 3.0, 2.0
"""Standard errors."""
_FEWEST_GAMES = 20
_STRETCH, _GAMES_A_STRETCH = 0.15, 5
# Shares of what the run has gained.
_RISE, _LAST_RISE, _FALL, _NEAR = 0.05, 0.01, 1 / 3, 0.05
_RATING_NOISE = 10.0
"""A rating wanders, so many rows of it are no surer than this."""
_RATING_FALL = 200.0
_LARGE_KL = 0.2

Finding = tuple[VerdictKind, str, Advice]


class Estimate(NamedTuple):
    mean: float
    error: float

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        return cls(float(values.mean()), float(values.std(ddof=1)) / math.sqrt(len(values)))

    def exceeds(self, other: "Estimate", by: float = 0.0, errors: float = _SURE) -> bool:
        return self.mean - other.mean > max(by, errors * math.hypot(self.error, other.error))

    def may_exceed(self, other: "Estimate", by: float = 0.0) -> bool:
        return self.mean - other.mean + _LIKELY * math.hypot(self.error, other.error) >= by


def judge(run: Path, steps: int, evaluation: FinalEvaluation, by_command: bool = True) -> Verdict:
    """`by_command` is false if the run had something that no flag can give it again."""
    kind, reason, advice = _Evidence(run, steps, evaluation, Adviser(run, steps, by_command)).find()
    return Verdict(kind=kind, reason=reason, advice=advice.text, command=advice.command)


class _Evidence:
    def __init__(self, run: Path, steps: int, final: FinalEvaluation, adviser: Adviser) -> None:
        self._steps, self._final, self._advise = steps, final, adviser
        self._games, self._metrics = sample_games(run, steps), read_metrics(run)
        # The first games to end are the short ones, until the run gives its first score.
        scored = self._metrics["score"][0, 0] if "score" in self._metrics else math.inf
        fair = self._games[self._games["step"] >= scored] if self._metrics else self._games
        self._stretches = _stretches(fair["step"], _evened_over_levels(fair), steps)
        self._means = list(map(Estimate.of, self._stretches))
        self._ratings = []
        if (rating := self._metrics.get("rating")) is not None:
            stretches = _stretches(rating[:, 0], rating[:, 1], steps)
            self._ratings = [Estimate(float(each.mean()), _RATING_NOISE) for each in stretches]
        self._is_self_play = rating is not None

    def find(self) -> Finding:
        if len(self._games) >= _FEWEST_GAMES:
            if found := self._never_rewarded() or self._at_ceiling():
                return found
            if len(self._stretches) >= 3:
                return (
                    self._collapsed()
                    or self._avoids_costs()
                    or self._saved_agent_fails()
                    or self._rising()
                    or self._no_better()
                    or self._levelled_off()
                )
        return (
            "too short",
            "its copies have ended too few games to show a trend.",
            self._advise.train_longer(5),
        )

    @property
    def _agent(self) -> Estimate:
        low, high = self._final.ci95
        return Estimate(self._final.mean, (high - low) / 4)

    @property
    def _agent_at_best(self) -> Estimate:
        """A few games can all go badly, and then their own interval is too narrow."""
        error = float(self._stretches[-1].std()) / math.sqrt(self._final.games)
        return Estimate(self._final.mean, max(error, self._agent.error))

    @property
    def _random(self) -> Estimate:
        """The evaluation gives no interval for it, so the first training games stand in."""
        first = self._games[: max(_FEWEST_GAMES, len(self._games) // 5)]
        games = TO_RANDOM_PLAY * self._steps / max(1.0, first["length"].mean())
        games = max(_GAMES_A_STRETCH, min(games, self._final.games))
        return Estimate(self._final.random, float(first["score"].std()) / math.sqrt(games))

    @property
    def _training_beats_random(self) -> bool:
        first, last = self._means[0], self._means[-1]
        return last.exceeds(self._random) or (last.exceeds(first) and last.mean > self._random.mean)

    @property
    def _beats_random(self) -> bool:
        return self._agent.exceeds(self._random) or self._training_beats_random

    def _never_rewarded(self) -> Finding | None:
        """The same cost at every step, until the time limit, is no reward either."""
        usual = float(np.median(self._games["score"]))
        share = np.isclose(self._games["score"], usual, rtol=1e-4, atol=0).mean()
        if share < 0.99 or self._agent.exceeds(self._random):
            return None
        return (
            "never rewarded",
            f"its games scored {format_score(usual)} with hardly an exception, so nothing set "
            "good play apart from bad.",
            self._advise.explore(),
        )

    def _at_ceiling(self) -> Finding | None:
        """The training score, which lags and includes exploration, may be rising even so."""
        games, final = self._games, self._final
        best, latest = games[games["score"].argmax()], games["score"][-len(games) // 5 :]
        top, is_limit = float(best["score"]), (latest == best["score"]).mean() >= 0.25
        if top > 0 and np.allclose(games["score"] * best["length"], top * games["length"]):
            # It pays for staying alive, so nothing beats the time limit.
            always_the_same = final.ci95[0] == final.ci95[1] >= top
            is_limit |= best["truncated"] == 1 or always_the_same
            top = final.mean if always_the_same else top
        is_near = -1e-6 * abs(top) <= top - final.mean <= _NEAR * (top - final.random)
        if self._is_self_play or not (is_limit and is_near and self._agent.exceeds(self._random)):
            return None
        return (
            "levelled off",
            f"no game has scored more than {format_score(top)}, and the agent "
            f"{'gets that' if math.isclose(final.mean, top) else 'comes close to that'}.",
            self._advise.score_it(),
        )

    def _collapsed(self) -> Finding | None:
        if self._ratings:
            peak, end = max(self._ratings).mean, float(self._metrics["rating"][-1, 1])
            if peak > _RATING_FALL and peak - end > max(_RATING_FALL, _FALL * peak):
                reason = f"the rating fell from {peak:+,.0f} to {end:+,.0f}."
                return "collapsed", reason, self._advise.learn_slower()
        if not {"score", "episodes"} <= self._metrics.keys():
            return None
        # The logged score counts each copy alike, so a burst of short games makes no peak.
        steps, scores = self._metrics["score"].T
        counts = np.interp(steps, *self._metrics["episodes"].T).clip(1, WINDOW)
        errors = max(stretch.std() for stretch in self._stretches) / np.sqrt(counts)
        row = (scores - _SURE * errors).argmax()
        top = Estimate(float(scores[row]), float(errors[row]))
        if self._games["level"].any():  # nor may a lucky mix of levels
            top = min(top, max(self._means))
        fallen = top.mean - _FALL * (top.mean - self._final.random)
        end = float(self._games["score"][-_FEWEST_GAMES // 2 :].mean())
        is_sure = top.exceeds(self._agent_at_best) or top.exceeds(self._means[-1])
        has_fallen = max(self._final.mean, min(end, self._means[-1].mean)) < fallen
        if not (top.exceeds(self._random) and is_sure and has_fallen):
            return None
        return (
            "collapsed",
            f"the training score reached {format_score(scores[row])} at step {steps[row]:,.0f}, "
            "and then fell far below that.",
            self._advise.learn_slower(),
        )

    def _avoids_costs(self) -> Finding | None:
        """Where moving costs something or risks a penalty, doing nothing beats random play."""
        games, cost = self._games, -self._final.random
        if cost <= 0 or not games["truncated"][-len(games) // 10 :].mean() >= 0.9:
            return None
        size, best = max(map(abs, self._final.ci95)) / cost, float(games["score"].max())
        reason = "the agent has learned only to avoid costs, and waits for the time limit."
        if size < 0.1 and best > cost / 2 and self._means[-1].mean < 0.1 * cost:
            reason += f" A game can pay {format_score(best)}, but hardly any did."
            return "never rewarded", reason, self._advise.explore()
        # A good controller also nears 0, but its first games vary with where they start and drift.
        first = games["score"][:_FEWEST_GAMES]
        is_steady = np.median(abs(first - np.median(first))) < 0.25 * abs(np.median(first))
        if size < 0.02 and best <= 0 and is_steady and games["truncated"].all():
            return "never rewarded", f"{reason} No game has scored above 0.", self._advise.explore()
        return None

    def _saved_agent_fails(self) -> Finding | None:
        last, random = self._means[-1], self._final.random
        is_far_below = last.exceeds(self._agent_at_best, by=0.9 * (last.mean - random))
        if self._is_self_play or not (self._training_beats_random and is_far_below):
            return None
        return (
            "no better than random",
            f"the saved agent falls short of its training score of {format_score(last.mean)}.",
            self._advise.sample_actions(),
        )

    def _rising(self) -> Finding | None:
        means, ratings, final = self._means, self._ratings, self._final
        gain = max(means[-1].mean, final.mean) - min(means[0].mean, final.random)
        # A run that has shown that it learns gets the benefit of the doubt.
        errors = _LIKELY if self._beats_random else _SURE
        if (
            len(ratings) >= 3
            and self._beats_random
            and _is_rising(ratings, ratings[-1].mean, errors)
        ):
            change = f"rating went from {ratings[-3].mean:+,.0f} to {ratings[-1].mean:+,.0f}"
        elif _is_rising(means, gain, _SURE if self._is_self_play else errors):
            before, after = format_score(means[-3].mean), format_score(means[-1].mean)
            change = f"training score went from {before} to {after}"
        else:
            return None
        return "still rising", f"late in the run, the {change}.", self._advise.train_longer()

    def _no_better(self) -> Finding | None:
        if self._beats_random:
            return None
        reason = "neither its training games nor its evaluation beat random play by more than luck."
        kl = self._metrics.get("kl")
        if kl is not None and (size := float(kl[:, 1].mean())) > _LARGE_KL:
            reason += f" Its updates were large, with a mean KL of {format_score(size)}."
            return "no better than random", reason, self._advise.learn_slower()
        return "no better than random", reason, self._advise.find_the_fault()

    def _levelled_off(self) -> Finding:
        measure = "rating" if self._is_self_play else "training score"
        return (
            "levelled off",
            f"it beats random play, and late in the run its {measure} shows no clear rise.",
            self._advise.score_it(),
        )


def _is_rising(means: list[Estimate], gain: float, errors: float) -> bool:
    """The rise is measured over three stretches, because an annealed learning rate flattens the
    last. It must not have stopped, nor be a mere return to an earlier best."""
    last = means[-1]
    return (
        last.exceeds(means[-3], _RISE * gain, errors)
        and last.may_exceed(means[-2], by=_LAST_RISE * gain)
        and last.may_exceed(max(means[:-1]))
    )


def _stretches(steps: np.ndarray, values: np.ndarray, total: int) -> list[np.ndarray]:
    """`values` in parts of about equal steps, cut from the end. Each has a few, at least."""
    parts, end = [], len(values)
    while end >= _GAMES_A_STRETCH:
        by_steps = np.searchsorted(steps, steps[end - 1] - _STRETCH * total, "right")
        start = int(min(by_steps, np.searchsorted(steps, steps[end - _GAMES_A_STRETCH])))
        parts.append(values[start:end])
        end = start
    return parts[::-1]


def _evened_over_levels(games: np.ndarray) -> np.ndarray:
    """The scores without the gaps between levels, so that a change in the mix is no trend."""
    _, level, counts = np.unique(games["level"], return_inverse=True, return_counts=True)
    scores = games["score"]
    if len(counts) < 2 or len(scores) < 2 * _GAMES_A_STRETCH * len(counts):
        return scores
    means = np.bincount(level, scores) / counts
    return np.asarray(scores - means[level] + means.mean())
