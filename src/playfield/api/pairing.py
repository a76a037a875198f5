"""Pairing an agent with the game that it is to play."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from playfield.agents.files import AgentFile
from playfield.agents.own import split_reference
from playfield.agents.registered import CheckedPolicy
from playfield.agents.scripted import SCRIPTED, RecordedPolicy, is_scripted
from playfield.api.agent import Agent
from playfield.api.games import plain_recipe
from playfield.arena.table import Contestant
from playfield.core.errors import BadInputError
from playfield.core.game import GameSpec
from playfield.core.policy import Policy
from playfield.core.settings import as_values, parse
from playfield.core.usercode import UntrustedCodeError
from playfield.games.build import probe_game
from playfield.games.names import GameLike, is_own_game, look_up, names_code, refuse_stored_socket
from playfield.games.recipe import GameName, Probe, Recipe
from playfield.games.retro.catalogue import PREFIX
from playfield.games.retro.movies import is_movie, read_movie
from playfield.games.settings import FIELDS, Rules
from playfield.runs.contestants import check_fit, contestant, opponents_for
from playfield.runs.play_logs import Replay, is_play_log, read_play_log
from playfield.runs.settings import ScoringSettings

AgentLike = Agent | Policy | str | Path
_UNCHANGED = (None, None, True)


@dataclass(frozen=True)
class Pairing:
    agent: Contestant
    opponents: list[Contestant]
    recipe: Recipe
    probe: Probe
    fixed: dict[str, Any] = field(default_factory=dict)
    """For a recording, the episodes and seed that repeat it. It is played on one copy."""


def pair(
    agent: AgentLike,
    game: GameLike | None,
    game_settings: Mapping[str, Any] | None,
    settings: ScoringSettings,
    trust_code: bool,
    priorities: tuple[Any, Any, bool] = _UNCHANGED,
) -> Pairing:
    """`priorities` is the arguments of `Agent.prioritise`."""
    if is_movie(agent):
        return _replay(Path(str(agent)), game_settings)
    if is_play_log(agent):
        return _replay_log(Path(str(agent)), game, trust_code)
    if isinstance(agent, Policy) or is_scripted(agent) or split_reference(agent):
        if game is None and is_scripted(agent):
            game = SCRIPTED[str(agent).lower().partition(":")[0]].game or None
        if game is None:
            raise BadInputError(f"Say which game {agent} is to play, as in: --game pong")
        if priorities != _UNCHANGED:
            raise BadInputError(f"{agent} has no priorities. Leave out --weights and the like.")
        recipe = plain_recipe(look_up(game), game_settings, settings.levels)
        probe = probe_game(recipe)
        opponents = opponents_for(settings.opponents, probe.spec, recipe)
        return Pairing(player_of(agent, probe.spec, recipe), opponents, recipe, probe)
    loaded = agent if isinstance(agent, Agent) else Agent(agent)
    file, label = loaded._file, loaded._label
    named = _stored_game(file.spec.name, label, game, trust_code)
    levels = settings.levels or (file.spec.levels if named.name == file.spec.name else ())
    recipe = plain_recipe(named, game_settings, levels, _rules_that_carry_over(file, named))
    probe = probe_game(recipe)
    check_fit(label, file.spec, probe.spec)
    policy = loaded._policy if priorities == _UNCHANGED else loaded._prioritised(*priorities)
    if settings.epsilon is not None:
        policy = replace(policy, greedy=True, epsilon=settings.epsilon)
    if settings.greedy is not None:
        policy = replace(policy, greedy=settings.greedy)
    opponents = opponents_for(settings.opponents, probe.spec, recipe)
    return Pairing(Contestant(label, policy), opponents, recipe, probe)


def player_of(agent: AgentLike, spec: GameSpec, recipe: Recipe) -> Contestant:
    if isinstance(agent, Policy):
        return Contestant(type(agent).__name__, CheckedPolicy(agent, spec.actions))
    return contestant(str(agent), spec, recipe)


def _replay(path: Path, game_settings: Mapping[str, Any] | None) -> Pairing:
    """The movie's game, a frame a step, from its starting state to its last frame."""
    movie = read_movie(path)
    raw = {"frame_skip": 1, "sticky": 0, "full_actions": True, "max_steps": len(movie.presses)}
    recipe = plain_recipe(look_up(PREFIX + movie.game), game_settings, [str(path)], raw)
    probe = probe_game(recipe)
    presses = RecordedPolicy(movie.presses[:, : len(probe.spec.buttons)])
    return Pairing(Contestant(str(path), presses), [], recipe, probe, {"episodes": 1})


def _replay_log(path: Path, game: GameLike | None, trust_code: bool) -> Pairing:
    log = read_play_log(path)
    recipe = plain_recipe(
        _stored_game(log.game, str(path), game, trust_code), {}, log.levels, _only_rules(log.rules)
    )
    probe = probe_game(recipe)
    person, others = (Contestant(str(path), Replay(log, probe.spec)) for _ in range(2))
    return Pairing(person, [others], recipe, probe, {"episodes": len(log.games), "seed": log.seed})


def _only_rules(values: dict[str, Any]) -> dict[str, Any]:
    return as_values(parse(Rules, values, "game."))


def _stored_game(name: str, file: str, game: GameLike | None, trust_code: bool) -> GameName:
    """The game that a file names, unless the user has named one."""
    if game is None:
        refuse_stored_socket(name, file)
        if names_code(name) and not trust_code:
            raise UntrustedCodeError(Path(file), [name])
    return look_up(name if game is None else game)


def _rules_that_carry_over(file: AgentFile, game: GameName) -> dict[str, Any]:
    """All of them to the agent's own game; to another, those that the other can have."""
    rules = as_values(file.rules)
    if game.family == "remote":  # the server sets them
        return {}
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
