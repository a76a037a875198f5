"""From any AGENT that a user names to a player of a given game."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gymnasium import spaces

from playfield.arena.router import NamedPolicy
from playfield.core import usercode
from playfield.core.errors import BadInputError
from playfield.core.game import GameSpec
from playfield.core.spaces import categories
from playfield.games.config import GameConfig
from playfield.policies.agent_file import AgentFile
from playfield.policies.loading import load_policy
from playfield.policies.scripted import is_scripted, scripted_policy
from playfield.policies.user.script import OwnPolicy, split_reference
from playfield.runs.agent_paths import expand, find_agent_file


def named_policy(name: str, spec: GameSpec, game_config: GameConfig) -> NamedPolicy:
    if is_scripted(name):
        return NamedPolicy(name, scripted_policy(name, spec))
    if own := split_reference(name):
        return NamedPolicy(name, OwnPolicy(*own, spec, game_config.settings.vector.timeout))
    file = AgentFile.read(path := find_agent_file(Path(name)))
    check_fit(name, file.spec, spec)
    return NamedPolicy(name, load_policy(file, path))


def opponents_for(
    names: Sequence[str], spec: GameSpec, game_config: GameConfig
) -> list[NamedPolicy]:
    """By default, random players."""
    check_seats(names, spec)
    names = (names or ["random"]) if spec.seats > 1 else []
    return [named_policy(agent, spec, game_config) for name in names for agent in expand(name)]


def with_simulations(players: Sequence[NamedPolicy], simulations: int | None) -> list[NamedPolicy]:
    """Every player that has a search guided by a network gets that many."""
    if simulations is None:
        return list(players)
    policies: list[Any] = [player.policy for player in players]
    if not any(hasattr(policy, "simulations") for policy in policies):
        raise BadInputError(
            "--simulations is for agents that alphazero has trained. Leave it out, or for plain "
            "search name the agent mcts:N."
        )
    return [
        NamedPolicy(player.name, replace(policy, simulations=simulations))
        if hasattr(policy, "simulations")
        else player
        for player, policy in zip(players, policies, strict=True)
    ]


def check_seats(opponents: Sequence[str], spec: GameSpec) -> None:
    if opponents and spec.seats == 1:
        raise BadInputError(f"{spec.name} is for one player. Leave out --opponents.")


def pin_agents(names: Sequence[str]) -> tuple[str, ...]:
    """The same agents, by names that hold from any folder."""

    def pin(name: str) -> str:
        if is_scripted(name):
            return name.lower()
        if own := split_reference(name):
            return f"{usercode.path_as_text(usercode.find_file(own[0]))}:{own[1]}".removesuffix(":")
        return str(find_agent_file(Path(name)).resolve())

    return tuple(pin(agent) for name in names for agent in expand(name))


def check_fit(name: str, trained_on: GameSpec, spec: GameSpec) -> None:
    if not fits(spec, trained_on):
        raise BadInputError(
            f"{name} cannot play {spec.name}. It was trained to see "
            f"{trained_on.observation_space} and choose from {trained_on.action_space}, "
            f"and this game has {spec.observation_space} and {spec.action_space}. "
            f"Let it play {trained_on.name}, with the settings that it was trained with."
        )


def sees_alike(one: GameSpec, other: GameSpec) -> bool:
    return bool(_outline(one)[0] == _outline(other)[0])


def fits(one: GameSpec, other: GameSpec) -> bool:
    return _outline(one) == _outline(other)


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
