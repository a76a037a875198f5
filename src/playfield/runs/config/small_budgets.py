"""Shrinking the general defaults to a small budget, so that a run still has many updates."""

import math
from dataclasses import replace
from typing import Any

from playfield.games.config import GameInfo
from playfield.games.transforms.view import View
from playfield.runs.config.config import Config
from playfield.runs.config.general import DEFAULT_MINUTES, PRESET

# Roughly what learning adds to a step, in seconds. It only decides how many copies play.
_LEARNING_SECONDS = {"list": 1e-5, "table": 1e-5, "grid": 6e-5, "image": 6e-4}
_FEWEST_UPDATES, _FEWEST_COPIES, _SHORTEST_ROLLOUT = 150, 8, 32
_LARGEST_ROLLOUT_BYTES = 100_000_000
_ESTIMATE_SECONDS = 3e-5
_FEWEST_PLIES_A_COPY, _FEWEST_SEARCHED_COPIES = 1000, 16
_FEW_POSITIONS, _REUSE_OF_FEW, _MINIBATCH_OF_FEW = 100_000, 12.0, 128


def _is_general(config: Config, key: str) -> bool:
    return config.origins.get(key, "").startswith(f"preset {PRESET}")


def _is_preset(config: Config, key: str) -> bool:
    return config.origins.get(key, "preset ").startswith("preset ")


def _expected_steps(config: Config, seconds_a_step: float) -> float:
    run, frame_skip = config.run, config.game_config.settings.rules.frame_skip
    steps: float = run.steps or (run.emulator_frames or 0) / frame_skip
    steps = steps or 100 * (run.episodes or math.inf)
    if run.budget is None or config.fits_default_minutes:
        return min(steps, 60 * (run.minutes or DEFAULT_MINUTES) * 2 / seconds_a_step)  # two cores
    return steps


def _shrink_search(config: Config, game_info: GameInfo) -> Config:
    """AlphaZero learns only from games that have ended, so each copy must get through many."""
    learner: Any = config.algo_settings
    simulation = 2 * game_info.step_seconds + _ESTIMATE_SECONDS  # copying costs about a move
    steps = _expected_steps(config, learner.simulations * simulation)
    copies = config.game_config.settings.vector.copies
    while (
        steps / copies < _FEWEST_PLIES_A_COPY
        and copies > _FEWEST_SEARCHED_COPIES
        and _is_preset(config, "game.copies")
    ):
        copies //= 2
    if steps < _FEW_POSITIONS:
        few = {"reuse": _REUSE_OF_FEW, "minibatch": _MINIBATCH_OF_FEW}
        learner = replace(
            learner, **{k: x for k, x in few.items() if _is_preset(config, f"algo.{k}")}
        )
    game_config = config.game_config.with_vector(copies=copies)
    return replace(config, game_config=game_config, algo_settings=learner)


def shrink_to_budget(config: Config, game_info: GameInfo) -> Config:
    settings, run = config.game_config.settings, config.run
    learner: Any = config.algo_settings
    if config.algo == "alphazero" and run.defaults:
        return _shrink_search(config, game_info)
    if not _is_general(config, "game.copies") or not hasattr(learner, "rollout"):
        return config
    seconds = game_info.step_seconds * settings.rules.frame_skip
    steps = _expected_steps(config, seconds + _LEARNING_SECONDS[run.defaults.partition("-")[2]])
    row = sum(x.nbytes for x in View(settings.view, game_info.spec).start(1).values())
    most = min(steps / _FEWEST_UPDATES, _LARGEST_ROLLOUT_BYTES / row)
    copies, rollout, minibatch = settings.vector.copies, learner.rollout, learner.minibatch
    while copies * rollout > most and copies > _FEWEST_COPIES:
        copies //= 2
    if not game_info.spec.independent:
        copies = game_info.spec.copies
    while (
        copies * rollout > most
        and rollout > _SHORTEST_ROLLOUT
        and _is_general(config, "algo.rollout")
    ):
        rollout //= 2
    if _is_general(config, "algo.minibatch") and hasattr(learner, "epochs"):
        minibatch = min(minibatch, max(64, copies * rollout // 4))
    return replace(
        config,
        game_config=config.game_config.with_vector(copies=copies),
        algo_settings=replace(learner, rollout=rollout, minibatch=minibatch),
    )
