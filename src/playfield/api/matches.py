"""`match`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from playfield.api.agent import Agent
from playfield.api.games import plain_recipe
from playfield.api.pairing import AgentLike, player_of
from playfield.arena.evaluation import open_for_scoring
from playfield.arena.table import Contestant
from playfield.arena.tournament import Match, hold, round_robin
from playfield.core.errors import BadInputError
from playfield.core.machine import usable_cores
from playfield.core.policy import Policy
from playfield.core.settings import parse
from playfield.games.build import probe_game
from playfield.games.names import GameLike, look_up
from playfield.runs.contestants import check_fit
from playfield.runs.finding import expand
from playfield.runs.settings import MatchSettings
from playfield.ui.progress import counting_games


def match(
    game: GameLike,
    agents: Sequence[AgentLike],
    *,
    games: int | str = 100,
    seed: int = 0,
    levels: Sequence[str] = (),
    cores: int | None = None,
    game_settings: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> Match:
    """Play a round robin over all seats, and rate the agents. See docs/api.md."""
    given = {"games": games, "seed": seed, "levels": levels, "cores": cores}
    settings = parse(MatchSettings, given, "")
    recipe = plain_recipe(look_up(game), game_settings, settings.levels)
    spec = (probe := probe_game(recipe)).spec
    if spec.seats == 1:
        raise BadInputError(f"{spec.name} is for one player. Compare agents with `playfield eval`.")
    contestants = []
    for agent in agents if isinstance(agents, list | tuple) else [agents]:
        if isinstance(agent, Agent):
            check_fit(agent._label, agent._file.spec, spec)
            contestants.append(Contestant(agent._label, agent._policy))
        else:
            each: list[Any] = [agent] if isinstance(agent, Policy) else expand(str(agent))
            contestants += [player_of(one, spec, recipe) for one in each]
    if len(contestants) < 2:
        raise BadInputError("A match needs two agents or more. Add one, such as random.")
    lineups = round_robin(len(contestants), spec.seats, settings.games)
    with open_for_scoring(recipe, probe, len(lineups), usable_cores(settings.cores)) as played:
        counting = partial(counting_games, shown=progress)
        return hold(played, contestants, lineups, settings.seed, counting)
