"""Making a game outside training: for the user's own loop, other libraries and `check`."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium

from playfield.arena.conformance import Finding, check_game
from playfield.core.errors import BadInputError
from playfield.core.game import Game
from playfield.core.machine import check_memory, usable_cores
from playfield.core.settings import flag, plain_keys
from playfield.games.build import choose_workers, inspect_game, memory_for_copies, open_game
from playfield.games.config import GameConfig, GameName
from playfield.games.exported import GymnasiumGame
from playfield.games.names import GameLike, look_up
from playfield.games.settings import Rules, SelfPlaySettings, TrainingWrappers, ViewSettings
from playfield.games.transforms.check_inputs import CheckInputs
from playfield.games.zoo.catalogue import import_pettingzoo
from playfield.runs.config.general import DEFAULT_MINUTES
from playfield.runs.config.resolve import make_game_config, resolve_config
from playfield.runs.config.sources import ConfigSource, merge
from playfield.runs.config.usual_names import suggesting_our_names
from playfield.runs.presets import preset_sources
from playfield.runs.summary import describe_setup

log = logging.getLogger("playfield")


def plain_game_config(
    game: GameName,
    settings: Mapping[str, Any] | None,
    levels: Sequence[str] = (),
    remembered: Mapping[str, Any] | None = None,
) -> GameConfig:
    """The game with its usual rules, then those that an agent remembers, then the user's."""
    given = plain_keys(settings or {})
    for key in given:
        if any(
            key in group.__dataclass_fields__
            for group in (ViewSettings, TrainingWrappers, SelfPlaySettings)
        ):
            log.warning(
                "%s only matters in training, so it has no effect here.", flag("game.", key)
            )
    usual = merge(preset_sources(game.presets, ())).game
    usual = {key: value for key, value in usual.items() if key in Rules.__dataclass_fields__}
    layers = (
        ConfigSource(game=dict(values)) for values in (usual, remembered or {}, game.rules, given)
    )
    with suggesting_our_names(None):
        return make_game_config(game, merge(layers).game, levels)


def make(
    game: GameLike,
    copies: int = 1,
    *,
    render: bool = False,
    levels: Sequence[str] = (),
    game_settings: Mapping[str, Any] | None = None,
) -> CheckInputs:
    """Copies of any game as one Game, with its rules and nothing else. See docs/extending.md."""
    game_config = plain_game_config(
        look_up(game), {"copies": copies, **(game_settings or {})}, levels
    )
    game_info, copies = inspect_game(game_config), game_config.settings.vector.copies
    workers = choose_workers(game_config, game_info, copies, usable_cores(None), render=render)
    check_memory({"copies": memory_for_copies(game_info, copies, workers)})
    return CheckInputs(open_game(game_config, game_info, copies, workers, render=render))


def make_gymnasium(
    game: GameLike,
    *,
    render_mode: str | None = None,
    levels: Sequence[str] = (),
    game_settings: Mapping[str, Any] | None = None,
) -> gymnasium.Env[Any, Any]:
    """Any single-player game as a Gymnasium environment, with its rules and nothing else."""
    opened = _open_one(game, render_mode, levels, game_settings, several_seats=False)
    return GymnasiumGame(opened, render_mode)


def make_pettingzoo(
    game: GameLike,
    *,
    parallel: bool = False,
    render_mode: str | None = None,
    levels: Sequence[str] = (),
    game_settings: Mapping[str, Any] | None = None,
) -> Any:
    """Any game with several seats as a PettingZoo environment: an AECEnv, or a ParallelEnv."""
    import_pettingzoo("make_pettingzoo")
    from pettingzoo.utils import parallel_to_aec

    from playfield.games.zoo.exported import ParallelGame, TurnGame

    opened = _open_one(game, render_mode, levels, game_settings, several_seats=True)
    if not opened.spec.turn_based:
        together = ParallelGame(opened, render_mode)
        return together if parallel else parallel_to_aec(together)
    if parallel:
        opened.close()
        raise BadInputError(f"{opened.spec.name} is played in turns. Leave out parallel=True.")
    return TurnGame(opened, render_mode)


def _open_one(
    game: GameLike,
    render_mode: str | None,
    levels: Sequence[str],
    settings: Mapping[str, Any] | None,
    several_seats: bool,
) -> Game:
    if render_mode not in (None, "rgb_array"):
        raise BadInputError(f"render_mode takes 'rgb_array' or None, not {render_mode!r}.")
    game_config = plain_game_config(look_up(game), {"workers": 0, **(settings or {})}, levels)
    spec = (game_info := inspect_game(game_config)).spec
    if not spec.independent and (game_config.game.family != "remote" or spec.copies > 1):
        raise BadInputError(f"{spec.name} is a vector environment already. Use it as it is.")
    if spec.seats > 1 and not several_seats:
        raise BadInputError(f"{spec.name} has {spec.seats} seats. Use make_pettingzoo.")
    if spec.seats == 1 and several_seats:
        raise BadInputError(f"{spec.name} is for one player. Use make_gymnasium.")
    workers = choose_workers(game_config, game_info, 1, 1)
    return open_game(game_config, game_info, 1, workers, render=bool(render_mode))


def check(game: GameLike, settings: Mapping[str, Any] | None) -> list[Finding]:
    return check_game(plain_game_config(look_up(game), settings))


def default_setup(game: GameLike, settings: Mapping[str, Any] | None) -> list[str]:
    """What `train` would do with no other flags."""
    config, game_info = resolve_config(
        ConfigSource.of({"game": {**(settings or {}), "name": game}}), []
    )
    assert config.run.steps is not None
    limit = f", or as many as fit into {DEFAULT_MINUTES:g} minutes" * config.fits_default_minutes
    return [*describe_setup(config, game_info), f"Budget: {config.run.steps:,} steps{limit}."]
