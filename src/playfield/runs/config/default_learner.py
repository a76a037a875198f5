"""The learner of a run that names none. PPO takes whatever the better one could not honour."""

from dataclasses import fields

from playfield.algos.registry import ALGOS, DEFAULT_ALGO
from playfield.core.errors import BadInputError
from playfield.core.machine import under_torchrun
from playfield.core.settings import parse
from playfield.games.config import GameConfig, GameInfo
from playfield.games.settings import FIELDS
from playfield.games.transforms.view import View
from playfield.runs.config.init_settings import learner_of
from playfield.runs.config.sources import ConfigSource
from playfield.runs.config.unused import unused_settings


def default_learner(
    better: str | None,
    given: ConfigSource,
    game_config: GameConfig,
    game_info: GameInfo,
    own_network: bool,
) -> str:
    """`better` is what a preset or the kind of game suggests, and `given` is what the user said."""
    spec = game_info.spec
    if spec.perfect_information:
        better = better or "alphazero"
    if init := given.run.get("init"):
        stored = learner_of(init)
        better = stored if stored in (better, "sac", "alphazero") else None
    if not better or own_network or under_torchrun() or given.run.get("demos"):
        return DEFAULT_ALGO
    algo, asked = ALGOS[better], given.game
    if not given.algo.keys() <= {field.name for field in fields(algo.settings)}:
        return DEFAULT_ALGO
    try:
        parse(algo.settings, given.algo, "algo.")
    except BadInputError:
        return DEFAULT_ALGO
    values = {k: x for group in vars(game_config.settings).values() for k, x in vars(group).items()}
    if any(values[key] != FIELDS[key].default for key in asked.keys() & unused_settings(better)):
        return DEFAULT_ALGO
    if algo.fills_seats and given.run.get("opponents"):
        return DEFAULT_ALGO
    if better == "sac" and not View(game_config.settings.view, spec).actions.is_bounded_box:
        return DEFAULT_ALGO
    return better
