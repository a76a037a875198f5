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
from playfield.games.build import choose_workers, memory_for_copies, open_game, probe_game
from playfield.games.exported import GymnasiumGame
from playfield.games.names import GameLike, look_up
from playfield.games.recipe import GameName, Recipe
from playfield.games.settings import Aids, Rivalry, Rules, ViewSettings
from playfield.games.transforms.careful import Careful
from playfield.games.zoo.catalogue import import_pettingzoo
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
        if any(key in group.__dataclass_fields__ for group in (ViewSettings, Aids, Rivalry)):
            log.warning(
                "%s only matters in training, so it has no effect here.", flag("game.", key)
            )
    usual = merge(preset_layers(game.presets, ())).game
    usual = {key: value for key, value in usual.items() if key in Rules.__dataclass_fields__}
    layers = (Layer(game=dict(values)) for values in (usual, remembered or {}, game.rules, given))
    return make_recipe(game, merge(layers).game, levels)


def make(
    game: GameLike,
    copies: int = 1,
    *,
    render: bool = False,
    levels: Sequence[str] = (),
    game_settings: Mapping[str, Any] | None = None,
) -> Careful:
    """Copies of any game as one Game, with its rules and nothing else. See docs/extending.md."""
    recipe = plain_recipe(look_up(game), {"copies": copies, **(game_settings or {})}, levels)
    probe, copies = probe_game(recipe), recipe.settings.hosting.copies
    workers = choose_workers(recipe, probe, copies, usable_cores(None), render=render)
    check_memory({"copies": memory_for_copies(probe, copies, workers)})
    return Careful(open_game(recipe, probe, copies, workers, render=render))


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
    recipe = plain_recipe(look_up(game), {"workers": 0, **(settings or {})}, levels)
    spec = (probe := probe_game(recipe)).spec
    if not spec.independent and (recipe.game.family != "remote" or spec.copies > 1):
        raise BadInputError(f"{spec.name} is a vector environment already. Use it as it is.")
    if spec.seats > 1 and not several_seats:
        raise BadInputError(f"{spec.name} has {spec.seats} seats. Use make_pettingzoo.")
    if spec.seats == 1 and several_seats:
        raise BadInputError(f"{spec.name} is for one player. Use make_gymnasium.")
    workers = choose_workers(recipe, probe, 1, 1)
    return open_game(recipe, probe, 1, workers, render=bool(render_mode))


def check(game: GameLike, settings: Mapping[str, Any] | None) -> list[Finding]:
    return check_game(plain_recipe(look_up(game), settings))
