"""Optuna's suggestions over each learner's declared ranges, and the bars for pruning."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from playfield.algos.registry import ALGOS
from playfield.core.errors import BadInputError, missing_extra
from playfield.core.seeding import derive
from playfield.experiments.sweeps.plans import Setting
from playfield.experiments.sweeps.trials import Verdict

BATCH = 4
"""Trials that are suggested together. It is fixed, so that the number of cores changes nothing."""

History = Sequence[tuple[Setting, Sequence[Verdict]]]


def _optuna() -> Any:
    try:
        import optuna
    except ImportError as error:
        raise missing_extra("--trials", "tune") from error
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna


def search_space(algo: str, given: Collection[str]) -> dict[str, Any]:
    """Whatever the user set stays as it is."""
    kinds = _optuna().distributions
    space = {
        f"algo.{key}": kinds.CategoricalDistribution(span)
        if isinstance(span, list)
        else kinds.FloatDistribution(*span, log=span[0] > 0)
        for key, span in ALGOS[algo].ranges.items()
        if key not in given
    }
    if not space:
        raise BadInputError(
            f"Every setting that --trials would vary for {algo} is given. Leave one out."
        )
    return space


def suggest(
    algo: str, space: dict[str, Any], history: History, seed: int, count: int
) -> list[Setting]:
    """The study is rebuilt each time, so that a sweep that was stopped suggests the same."""
    optuna = _optuna()
    own_seed = int(derive(seed, f"{algo} {len(history)}", 1)[0] >> 32)
    sampler = optuna.samplers.TPESampler(seed=own_seed, n_startup_trials=2 * BATCH)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for setting, verdicts in history:
        scores = [verdict.score for verdict in verdicts if verdict.score is not None]
        outcome = (
            {"value": np.mean(scores)}
            if len(scores) == len(verdicts)
            else {"state": optuna.trial.TrialState.PRUNED}
        )
        study.add_trial(
            optuna.trial.create_trial(params=setting.changes, distributions=space, **outcome)
        )
    suggestions = (study.ask(space).params for _ in range(count))
    return [
        Setting(algo, {key: _tidy(value) for key, value in each.items()}) for each in suggestions
    ]


def _tidy(value: Any) -> Any:
    return float(f"{value:.3g}") if isinstance(value, float) else value


def bars(history: History) -> tuple[float, ...]:
    """The median training score of the finished runs at each mark."""
    curves = [
        v.curve for _, verdicts in history for v in verdicts if v.curve and None not in v.curve
    ]
    return (
        tuple(np.median(np.array(curves, float), axis=0).tolist())
        if len(curves) >= BATCH - 1
        else ()
    )
