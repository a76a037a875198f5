"""Turning `--minutes` into a budget of steps, so that schedules finish in time."""

import logging
import time

from playfield.core.learner import Learner, StepReport

log = logging.getLogger("playfield")

_TRIAL_SHARE = 0.05
_LONGEST_TRIAL_SECONDS = 10.0
_TRIAL_SECONDS_FOR_A_CAP = 3.0
_FITTED_SHARE = 0.92  # speed drifts as games get longer


def fit_budget(learner: Learner, minutes: float) -> tuple[int, float]:
    """The steps that fit into `minutes`, and the minutes that are left after finding out.

    The trial is undone, so that the budget in config.toml repeats the run.
    """
    trial_seconds = min(_LONGEST_TRIAL_SECONDS, 60 * minutes * _TRIAL_SHARE)
    return _fit(learner, minutes, trial_seconds)


def cap_budget(learner: Learner, steps: int, minutes: float) -> int:
    """`steps`, or a round number that fits into `minutes` if they would take longer."""
    fitted, _ = _fit(learner, minutes, _TRIAL_SECONDS_FOR_A_CAP)
    return min(steps, int(float(f"{fitted:.2g}")))


def _fit(learner: Learner, minutes: float, trial_seconds: float) -> tuple[int, float]:
    state, began = learner.state(), time.monotonic()
    while not (first := learner.advance(0.0)).steps:  # cloning before any play need not be undone
        state = learner.state()
    warm_up_steps, warm_up_seconds = _until_it_learns(learner, first, 30 * minutes)
    steps, start = 0, time.monotonic()
    while not steps or time.monotonic() - start < trial_seconds:
        steps += learner.advance(0.0).steps
    speed = steps / (time.monotonic() - start)
    learner.restore(state)
    seconds = max(60 * minutes - (time.monotonic() - began), 30 * minutes)
    fitted = warm_up_steps + speed * (seconds * _FITTED_SHARE - warm_up_seconds)
    return max(1, round(fitted)), seconds / 60


def _until_it_learns(
    learner: Learner, advance: StepReport, most_seconds: float
) -> tuple[int, float]:
    """The steps and seconds that a replay learner takes to fill its memory. The first advance and
    the first update, which are slow as kernels load, are played but not counted."""
    steps, seconds, start = 0, 0.0, time.monotonic()
    while "learn_seconds" in learner.metric_names and "learn_seconds" not in advance.metrics:
        steps, seconds = steps + advance.steps, time.monotonic() - start
        if seconds > most_seconds:
            log.warning("Learning will hardly start in so short a time. See --algo.learn-after.")
            break
        advance = learner.advance(0.0)
    return steps, seconds
