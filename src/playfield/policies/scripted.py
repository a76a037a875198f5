"""Agents that need no training."""

import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.core.game import Arrays, GameSpec
from playfield.core.policy import Decision, Policy, Sight
from playfield.games.pads import find_button


@dataclass(frozen=True)
class Script:
    summary: str
    game: str = ""
    """The one game that it can play."""
    package: str = ""
    """Of that game, whose module `scripts` has a function of the agent's name."""


SCRIPTED = {
    "random": Script("chooses uniformly among the legal actions"),
    "hold-right": Script("for a pad: holds RIGHT, and each other button half the time"),
    "mcts": Script("for a board: tree search with 1,000 random playouts a move, or as mcts:N"),
    "perfect": Script("never loses", "tictactoe", "boards"),
    "search": Script("looks 4 moves ahead, or as search:N up to 8", "connect-four", "boards"),
    "greedy": Script("Kaggle's goose, which makes for the nearest food", "hungry-geese", "geese"),
    "hunter": Script("fetches a gun, and chases whoever is nearest", "battle-royale", "royale"),
    "careful": Script("steers for the open road, and brakes early", "racing", "racing"),
}


def is_scripted(name: object) -> bool:
    key = name.lower() if isinstance(name, str) else ""
    return key in SCRIPTED or bool(re.fullmatch(r"search:[1-8]|mcts:\d{1,12}", key))


def scripted_policy(name: str, spec: GameSpec) -> Policy:
    key, _, depth = name.lower().partition(":")
    script = SCRIPTED[key]
    if key == "hold-right":
        return HoldRight(spec)
    if key == "mcts":
        from playfield.policies.search.player import RandomPlayouts  # numba is slow to load

        if not 1 <= (simulations := int(depth or 1000)) <= limits.SIMULATIONS:
            raise BadInputError(f"mcts:N takes 1 to {limits.SIMULATIONS:,} simulations.")
        return RandomPlayouts(simulations)
    if not script.game:
        return RandomPolicy(spec)
    if script.game != spec.name:
        suited = ["random", *(name for name, other in SCRIPTED.items() if other.game == spec.name)]
        raise BadInputError(
            f"{key} plays only {script.game}. For {spec.name}: {', '.join(suited)}."
        )
    choose = pkgutil.resolve_name(f"playfield.games.builtin.{script.package}.scripts:{key}")
    return ScriptPolicy(partial(choose, depth=int(depth)) if depth else choose)


class RandomPolicy:
    def __init__(self, spec: GameSpec) -> None:
        self._actions = spec.actions

    def start(self, rows: int) -> Arrays:
        return {}

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        return Decision(self._actions.random(sight.random, sight.legal, sight.playing), memory)


class HoldRight(RandomPolicy):
    def __init__(self, spec: GameSpec) -> None:
        super().__init__(spec)
        self._right = find_button("RIGHT", spec, "hold-right")

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        decision = super().act(sight, memory)
        decision.actions[:, self._right] = 1
        return decision


@dataclass(frozen=True)
class RecordedPolicy:
    actions: np.ndarray

    def start(self, rows: int) -> Arrays:
        return {"played": np.zeros(rows, np.int64)}

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        played = np.where(sight.fresh, 0, memory["played"])
        return Decision(
            self.actions[played % len(self.actions)], {"played": played + sight.playing}
        )


@dataclass(frozen=True)
class ScriptPolicy:
    choose: Callable[..., np.ndarray]

    def start(self, rows: int) -> Arrays:
        return {"previous": np.zeros(rows, np.int64)}

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        from playfield.games.builtin.kernel import Turn  # numba is slow to load

        rows, actions = sight.playing, memory["previous"]
        actions[sight.fresh] = -1
        turn = Turn(sight.seat[rows], actions[rows], sight.draw(1)[:, 0])
        actions[rows] = self.choose({name: part[rows] for name, part in sight.obs.items()}, turn)
        return Decision(actions[:, None].copy(), memory)
