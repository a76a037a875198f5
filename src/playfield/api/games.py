"""Making a game outside training: `make_gymnasium`, and the checks behind `playfield check`."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium

from playfield.arena.conformance import Finding, check_game
from playfield.core.errors import BadInputError
from playfield.core.settings import flag, plain_keys
from playfield.games.build import open_game, probe_game
from playfield.games.exported import GymnasiumGame
from playfield.games.names import GameLike, look_up
from playfield.games.recipe import GameName, Recipe
from playfield.games.settings import Aids, Rules, ViewSettings
from playfield.runs.config import make_recipe
from playfield.runs.layers import Layer, merge
from playfield.runs.presets import preset_layers

log = logging.getLogger("playfield")


def plain_recipe(
    game: GameName,
    settings: Mapping[str, Any] | None,
    levels: Sequence[str] = (),
    remembered: Mapping[str, Any] | None = None,
) -> Recipe:
    """The game with its usual rules, then those that an agent remembers, then the user's."""
    given = plain_keys(settings or {})
    for key in given:
        if key in ViewSettings.__dataclass_fields__ or key in Aids.__dataclass_fields__:
            log.warning(
                "%s only matters in training, so it has no effect here.", flag("game.", key)
            )
    usual = merge(preset_layers([game.group, game.name], ())).game
    usual = {key: value for key, value in usual.items() if key in Rules.__dataclass_fields__}
    layers = (Layer(game=dict(values)) for values in (usual, remembered or {}, game.rules, given))
    return make_recipe(game, merge(layers).game, levels)


def make_gymnasium(
    game: GameLike,
    *,
    render_mode: str | None = None,
    levels: Sequence[str] = (),
    game_settings: Mapping[str, Any] | None = None,
) -> gymnasium.Env[Any, Any]:
    """Any single-player game as a Gymnasium environment, with its rules and nothing else."""
    if render_mode not in (None, "rgb_array"):
        raise BadInputError(f"render_mode takes 'rgb_array' or None, not {render_mode!r}.")
    recipe = plain_recipe(look_up(game), {"workers": 0, **(game_settings or {})}, levels)
    probe = probe_game(recipe)
    if not probe.spec.independent:
        raise BadInputError(f"{probe.spec.name} is a vector environment already. Use it as it is.")
    workers = recipe.settings.hosting.workers or 0
    return GymnasiumGame(
        open_game(recipe, probe, 1, workers, render=bool(render_mode)), render_mode
    )


def check(game: GameLike, settings: Mapping[str, Any] | None) -> list[Finding]:
    return check_game(plain_recipe(look_up(game), settings))
