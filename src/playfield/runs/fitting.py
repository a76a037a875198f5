"""Turning `--minutes` into a budget of steps, so that schedules finish in time."""

import time

from playfield.core.learner import Learner

_TRIAL_SHARE = 0.05
_LONGEST_TRIAL_SECONDS = 10.0
_FITTED_SHARE = 0.92  # speed drifts as games get longer


def fit_budget(learner: Learner, minutes: float) -> tuple[int, float]:
    """The steps that fit into `minutes`, and the minutes that are left after finding out.

    The trial is undone, so that the budget in config.toml repeats the run.
    """
    state, began = learner.state(), time.monotonic()
    learner.advance(0.0)  # the first is slow, as kernels load
    trial_seconds = min(_LONGEST_TRIAL_SECONDS, 60 * minutes * _TRIAL_SHARE)
    steps, start = 0, time.monotonic()
    while not steps or time.monotonic() - start < trial_seconds:
        steps += learner.advance(0.0).steps
    speed = steps / (time.monotonic() - start)
    learner.restore(state)
    seconds = max(60 * minutes - (time.monotonic() - began), 30 * minutes)
    return max(1, round(speed * seconds * _FITTED_SHARE)), seconds / 60
