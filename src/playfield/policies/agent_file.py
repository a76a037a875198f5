"""The agent file: a policy, its view and the game that it is for. Complete in itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from playfield.core.errors import BadInputError
from playfield.core.game import GameSpec
from playfield.core.settings import as_values, parse
from playfield.core.spaces import space_from_tree, space_to_tree
from playfield.core.state import Tree
from playfield.core.storage import DamagedFileError, Format
from playfield.games.settings import Rules, ViewSettings
from playfield.policies.migrations import agent_1

AGENT = Format("agent", [agent_1])


@dataclass(frozen=True, kw_only=True)
class _Stored:
    """The fields of the file. msgspec checks their types."""

    algo: str
    steps: int
    score: float | None
    game: str
    levels: tuple[str, ...]
    rules: dict[str, Any]
    view: dict[str, Any]
    observation_space: dict[str, Any]
    action_space: dict[str, Any]
    masked: bool
    buttons: tuple[str, ...]
    policy: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class AgentFile:
    algo: str
    steps: int
    spec: GameSpec
    """The game's name, levels and spaces, before the view."""
    rules: Rules
    view: ViewSettings
    policy: Tree
    score: float | None = None
    """Its mean in a periodic evaluation, if it was saved for that."""

    def write(self, path: Path) -> None:
        stored = _Stored(
            algo=self.algo,
            steps=self.steps,
            score=self.score,
            game=self.spec.name,
            levels=self.spec.levels,
            rules=as_values(self.rules),
            view=as_values(self.view),
            observation_space=space_to_tree(self.spec.observation_space),
            action_space=space_to_tree(self.spec.action_space),
            masked=self.spec.masked,
            buttons=self.spec.buttons,
            policy=self.policy,
        )
        AGENT.write(path, vars(stored))

    @classmethod
    def read(cls, path: Path) -> "AgentFile":
        try:
            tree = AGENT.read(path)
        except DamagedFileError as error:
            raise BadInputError(
                f"{error} Name a run folder, or a whole agent.safetensors from one."
            ) from None
        with AGENT.reading(path):
            stored = msgspec.convert(tree, _Stored)
            spec = GameSpec(
                name=stored.game,
                levels=stored.levels,
                observation_space=space_from_tree(stored.observation_space),
                action_space=space_from_tree(stored.action_space),
                masked=stored.masked,
                buttons=stored.buttons,
            )
            return cls(
                algo=stored.algo,
                steps=stored.steps,
                score=stored.score,
                spec=spec,
                rules=parse(Rules, stored.rules, "game."),
                view=parse(ViewSettings, stored.view, "game."),
                policy=stored.policy,
            )
