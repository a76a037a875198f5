"""Pairing an agent with the game that it is to play."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gymnasium import spaces

from playfield.agents.files import AgentFile
from playfield.agents.scripted import SCRIPTED
from playfield.api.agent import Agent
from playfield.api.games import plain_recipe
from playfield.core.errors import BadInputError
from playfield.core.game import GameSpec
from playfield.core.policy import Policy
from playfield.core.settings import as_values
from playfield.core.spaces import categories
from playfield.core.usercode import UntrustedCodeError
from playfield.games.build import probe_game
from playfield.games.names import GameLike, is_own_game, look_up, names_code
from playfield.games.recipe import GameName, Probe, Recipe
from playfield.games.settings import FIELDS
from playfield.runs.settings import ScoringSettings

AgentLike = Agent | str | Path
_UNCHANGED = (None, None, True)


@dataclass(frozen=True)
class Pairing:
    label: str
    policy: Policy
    recipe: Recipe
    probe: Probe


def pair(
    agent: AgentLike,
    game: GameLike | None,
    game_settings: Mapping[str, Any] | None,
    settings: ScoringSettings,
    trust_code: bool,
    priorities: tuple[Any, Any, bool] = _UNCHANGED,
) -> Pairing:
    """`priorities` is the arguments of `Agent.prioritise`."""
    if isinstance(agent, str) and agent.lower() in SCRIPTED:
        if game is None:
            raise BadInputError(f"Say which game {agent} is to play, as in: --game pong")
        if priorities != _UNCHANGED:
            raise BadInputError(f"{agent} has no priorities. Leave out --weights and the like.")
        recipe = plain_recipe(look_up(game), game_settings, settings.levels)
        probe = probe_game(recipe)
        return Pairing(agent, SCRIPTED[agent.lower()](probe.spec), recipe, probe)
    loaded = agent if isinstance(agent, Agent) else Agent(agent)
    file, label = loaded._file, loaded._label
    if game is None and names_code(file.spec.name) and not trust_code:
        raise UntrustedCodeError(Path(label), [file.spec.name])
    named = look_up(file.spec.name if game is None else game)
    levels = settings.levels or (file.spec.levels if named.name == file.spec.name else ())
    recipe = plain_recipe(named, game_settings, levels, _rules_that_carry_over(file, named))
    probe = probe_game(recipe)
    if _outline(probe.spec) != _outline(file.spec):
        raise BadInputError(
            f"{label} cannot play {named.name}. It was trained to see "
            f"{file.spec.observation_space} and choose from {file.spec.action_space}, "
            "and this game has "
            f"{probe.spec.observation_space} and {probe.spec.action_space}. "
            "Leave out --game, or use the settings that it was trained with."
        )
    policy = loaded._policy if priorities == _UNCHANGED else loaded._prioritised(*priorities)
    if settings.epsilon is not None:
        policy = replace(policy, greedy=True, epsilon=settings.epsilon)
    if settings.greedy is not None:
        policy = replace(policy, greedy=settings.greedy)
    return Pairing(label, policy, recipe, probe)


def _rules_that_carry_over(file: AgentFile, game: GameName) -> dict[str, Any]:
    """All of them to the agent's own game; to another, those that the other can have."""
    rules = as_values(file.rules)
    if game.name == file.spec.name or (game.family == "user" and is_own_game(file.spec.name)):
        return rules
    changed = {
        key: value
        for key, value in rules.items()
        if getattr(file.rules, key) != FIELDS[key].default
    }
    return {
        key: value
        for key, value in changed.items()
        if key not in ("arg", "mode", "difficulty")
        and game.family in (FIELDS[key].metadata["only"] or (game.family,))
    }


def _outline(spec: GameSpec) -> tuple[Any, ...]:
    """What must match for an agent to play. Bounds and the precision of floats may differ."""
    parts = [
        (
            name,
            part.shape,
            part.dtype.kind == "f"
            if isinstance(part, spaces.Box)
            else categories(part)[1].tolist(),
        )
        for name, part in spec.parts.items()
    ]
    return parts, spec.actions.sizes.tolist(), len(spec.actions.low)
