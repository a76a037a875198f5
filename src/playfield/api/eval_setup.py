"""Pairing an agent with the game that it is to play."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from playfield.api.agent import Agent
from playfield.api.games import plain_game_config
from playfield.arena.router import NamedPolicy
from playfield.core.errors import BadInputError
from playfield.core.game import GameSpec
from playfield.core.policy import Policy
from playfield.core.settings import as_values, parse
from playfield.core.usercode import UntrustedCodeError
from playfield.games.build import inspect_game
from playfield.games.config import GameConfig, GameInfo, GameName
from playfield.games.names import GameLike, is_own_game, look_up, names_code, refuse_stored_socket
from playfield.games.retro.catalogue import PREFIX
from playfield.games.retro.movies import is_movie, read_movie
from playfield.games.settings import FIELDS, Rules
from playfield.policies.agent_file import AgentFile
from playfield.policies.route import Route
from playfield.policies.scripted import SCRIPTED, RecordedPolicy, is_scripted
from playfield.policies.user.registered import CheckedPolicy
from playfield.policies.user.script import split_reference
from playfield.runs.config.settings import ScoringSettings
from playfield.runs.named_policies import check_fit, named_policy, opponents_for, with_simulations
from playfield.runs.store.play_logs import LoggedPolicy, is_play_log, read_play_log

AgentLike = Agent | Policy | str | Path
_UNCHANGED = (None, None, True)


@dataclass(frozen=True)
class EvalSetup:
    agent: NamedPolicy
    opponents: list[NamedPolicy]
    game_config: GameConfig
    game_info: GameInfo
    fixed: dict[str, Any] = field(default_factory=dict)
    """For a recording, the episodes and seed that repeat it. It is played on one copy."""

    def __post_init__(self) -> None:
        if self.game_config.settings.vector.emulator == "native":
            raise BadInputError("Scores are always from ale-py. Leave out --game.emulator.")


def pair(
    agent: AgentLike,
    game: GameLike | None,
    game_settings: Mapping[str, Any] | None,
    settings: ScoringSettings,
    trust_code: bool,
    priorities: tuple[Any, Any, bool] = _UNCHANGED,
) -> EvalSetup:
    """`priorities` is the arguments of `Agent.prioritise`."""
    setup = _pair(agent, game, game_settings, settings, trust_code, priorities)
    first, *others = with_simulations([setup.agent, *setup.opponents], settings.simulations)
    return replace(setup, agent=first, opponents=others)


def _pair(
    agent: AgentLike,
    game: GameLike | None,
    game_settings: Mapping[str, Any] | None,
    settings: ScoringSettings,
    trust_code: bool,
    priorities: tuple[Any, Any, bool],
) -> EvalSetup:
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
        game_config = plain_game_config(look_up(game), game_settings, settings.levels)
        game_info = inspect_game(game_config)
        opponents = opponents_for(settings.opponents, game_info.spec, game_config)
        return EvalSetup(
            player_of(agent, game_info.spec, game_config), opponents, game_config, game_info
        )
    loaded = agent if isinstance(agent, Agent) else Agent(agent)
    file, label = loaded._file, loaded._label
    named = _stored_game(file.spec.name, label, game, trust_code)
    levels = settings.levels or (file.spec.levels if named.name == file.spec.name else ())
    game_config = plain_game_config(
        named, game_settings, levels, _rules_that_carry_over(file, named)
    )
    game_info = inspect_game(game_config)
    check_fit(label, file.spec, game_info.spec)
    policy = loaded._policy if priorities == _UNCHANGED else loaded._prioritised(*priorities)
    if isinstance(policy, Route):
        return EvalSetup(NamedPolicy(label, policy), [], game_config, game_info, {"episodes": 1})
    if settings.epsilon is not None:
        policy = replace(policy, greedy=True, epsilon=settings.epsilon)
    if settings.greedy is not None:
        policy = replace(policy, greedy=settings.greedy)
    opponents = opponents_for(settings.opponents, game_info.spec, game_config)
    return EvalSetup(NamedPolicy(label, policy), opponents, game_config, game_info)


def player_of(agent: AgentLike, spec: GameSpec, game_config: GameConfig) -> NamedPolicy:
    if isinstance(agent, Policy):
        return NamedPolicy(type(agent).__name__, CheckedPolicy(agent, spec.actions))
    return named_policy(str(agent), spec, game_config)


def _replay(path: Path, game_settings: Mapping[str, Any] | None) -> EvalSetup:
    """The movie's game, a frame a step, from its starting state to its last frame."""
    movie = read_movie(path)
    raw = {"frame_skip": 1, "sticky": 0, "full_actions": True, "max_steps": len(movie.presses)}
    game_config = plain_game_config(look_up(PREFIX + movie.game), game_settings, [str(path)], raw)
    game_info = inspect_game(game_config)
    presses = RecordedPolicy(movie.presses[:, : len(game_info.spec.buttons)])
    return EvalSetup(NamedPolicy(str(path), presses), [], game_config, game_info, {"episodes": 1})


def _replay_log(path: Path, game: GameLike | None, trust_code: bool) -> EvalSetup:
    log = read_play_log(path)
    game_config = plain_game_config(
        _stored_game(log.game, str(path), game, trust_code), {}, log.levels, _only_rules(log.rules)
    )
    game_info = inspect_game(game_config)
    person, others = (NamedPolicy(str(path), LoggedPolicy(log, game_info.spec)) for _ in range(2))
    return EvalSetup(
        person, [others], game_config, game_info, {"episodes": len(log.games), "seed": log.seed}
    )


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
