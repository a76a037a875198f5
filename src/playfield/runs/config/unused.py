"""Settings that could do nothing in a run are refused, so that none is silently ignored."""

from dataclasses import fields
from typing import Any

from playfield.algos.registry import ALGOS, EVOLUTION
from playfield.core.errors import BadInputError
from playfield.core.settings import flag
from playfield.games.settings import (
    FIELDS,
    GameSettings,
    SelfPlaySettings,
    TrainingWrappers,
    ViewSettings,
)
from playfield.games.transforms.readings import GRIDS
from playfield.nets.settings import FlatNetworkSettings, TorsoSettings
from playfield.runs.config.sources import ConfigSource

_ALL_AIDS = tuple(field.name for field in fields(TrainingWrappers))
# A member of a population plays whole games by itself, and nothing outlives them.
_NOT_IN_EVOLUTION = (
    "episodic_life",
    "episode_per_reward",
    "episode_frames",
    "stagger",
    "short_life",
    "position_bonus",
    "pixel_bonus",
    "novelty_bonus",
    "bonus_per_level",
    "resample",
    "request_every",
)
_OF_STARTS = ("stagger", "resample", "request_every", "demo_starts")
_OF_PICTURES = ("grey", "width", "height", "fit", "crop", "pixels", "pixel_mean")
_OF_CONVOLUTIONS = ("network", "channels", "waves")


def unused_wrappers(algo: str) -> tuple[str, ...]:
    kinds = ALGOS[algo].kinds
    if algo == "tamer":  # it learns from its coach, and never from a reward
        return tuple(aid for aid in _ALL_AIDS if aid not in ("weights", "colour_jitter"))
    if algo == "alphazero":  # it learns from who wins
        return tuple(aid for aid in _ALL_AIDS if aid != "weights")
    if algo == "clone":  # it learns from actions, and never from a reward
        return tuple(
            aid for aid in _ALL_AIDS if aid not in (*_OF_STARTS, "weights", "colour_jitter")
        )
    if algo == "go-explore":  # it compares raw scores
        return tuple(aid for aid in _ALL_AIDS if aid not in ("weights", "behaviour"))
    if algo == "jerk":  # it replays whole games, and compares their raw scores
        return tuple(
            aid for aid in _ALL_AIDS if aid not in ("weights", "resample", "request_every")
        )
    return _NOT_IN_EVOLUTION * (EVOLUTION in kinds) + ("behaviour",) * ("novelty" not in kinds)


def unused_settings(algo: str) -> tuple[str, ...]:
    """Of the game."""
    if algo == "go-explore":  # which sees cells, and presses the game's own buttons
        of_view = (
            field.name for field in fields(ViewSettings) if field.name not in ("read", "layout")
        )
        return *unused_wrappers(algo), *of_view
    if algo != "alphazero":
        return unused_wrappers(algo)
    # Search looks at single positions, and always meets itself.
    of_self_play = (field.name for field in fields(SelfPlaySettings))
    return *unused_wrappers(algo), *of_self_play, "stack", "history", "previous"


def refuse_unused(
    asked: ConfigSource, game: GameSettings, algo: str, learner: Any, seats: int
) -> None:
    """`asked` is what the user said, and `game` and `learner` are the settings that came of it."""
    readings = set(game.view.read)
    reasons = dict.fromkeys(unused_settings(algo), f"{algo} cannot use it")
    if seats == 1:
        reasons |= {field.name: "the game has one seat" for field in fields(SelfPlaySettings)}
    if "picture" not in readings:
        reasons |= dict.fromkeys(_OF_PICTURES, "no part of the observation is a picture")
    values = {key: value for group in vars(game).values() for key, value in vars(group).items()}
    for key in asked.game.keys() & reasons.keys():
        if values[key] != FIELDS[key].default:
            raise BadInputError(f"Leave out {flag('game.', key)}: {reasons[key]}.")
    convolved = readings & {*GRIDS} or ("picture" in readings and not game.view.flatten)
    if isinstance(learner, TorsoSettings | FlatNetworkSettings) and not convolved:
        for key in asked.algo.keys() & {*_OF_CONVOLUTIONS}:
            if getattr(learner, key) != getattr(type(learner)(), key):
                raise BadInputError(
                    f"Leave out {flag('algo.', key)}: it is for convolutions, and no part of the "
                    "observation is read as a picture or a grid. See --game.read."
                )
