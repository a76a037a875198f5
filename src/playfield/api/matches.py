"""`match`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from playfield.api.agent import Agent
from playfield.api.eval_setup import AgentLike, player_of
from playfield.api.games import plain_game_config
from playfield.arena.evaluation import open_for_scoring
from playfield.arena.router import NamedPolicy
from playfield.arena.tournament import Match, hold, round_robin
from playfield.core.errors import BadInputError
from playfield.core.machine import usable_cores
from playfield.core.policy import Policy
from playfield.core.settings import parse
from playfield.games.build import inspect_game
from playfield.games.names import GameLike, look_up
from playfield.runs.agent_paths import expand
from playfield.runs.config.settings import MatchSettings
from playfield.runs.named_policies import check_fit, with_simulations
from playfield.ui.progress import counting_games


def match(
    game: GameLike,
    agents: Sequence[AgentLike],
    *,
    games: int | str = 100,
    seed: int = 0,
    levels: Sequence[str] = (),
    simulations: int | None = None,
    cores: int | None = None,
    game_settings: Mapping[str, Any] | None = None,
    progress: bool | None = None,
) -> Match:
    """Play a round robin over all seats, and rate the agents. See docs/api.md."""
    given = {"games": games, "seed": seed, "levels": levels, "cores": cores}
    given["simulations"] = simulations
    settings = parse(MatchSettings, given, "")
    game_config = plain_game_config(look_up(game), game_settings, settings.levels)
    spec = (game_info := inspect_game(game_config)).spec
    if spec.seats == 1:
        raise BadInputError(f"{spec.name} is for one player. Compare agents with `playfield eval`.")
    policies = []
    for agent in agents if isinstance(agents, list | tuple) else [agents]:
        if isinstance(agent, Agent):
            check_fit(agent._label, agent._file.spec, spec)
            policies.append(NamedPolicy(agent._label, agent._policy))
        else:
            each: list[Any] = [agent] if isinstance(agent, Policy) else expand(str(agent))
            policies += [player_of(one, spec, game_config) for one in each]
    policies = with_simulations(policies, settings.simulations)
    if len(policies) < 2:
        raise BadInputError("A match needs two agents or more. Add one, such as random.")
    lineups = round_robin(len(policies), spec.seats, settings.games)
    with open_for_scoring(
        game_config, game_info, len(lineups), usable_cores(settings.cores)
    ) as played:
        counting = partial(counting_games, shown=progress)
        return hold(played, policies, lineups, settings.seed, counting)
