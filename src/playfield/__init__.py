"""Playfield teaches a computer to play any game, on the computer you already have.

The public API is exactly what `__all__` lists. It loads on first use, so that importing the
package, as every worker and `playfield --help` do, costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playfield.api.agent import load
    from playfield.api.games import make, make_gymnasium, make_pettingzoo
    from playfield.api.listing import names
    from playfield.api.matches import match
    from playfield.api.registering import register_algo
    from playfield.api.scoring import evaluate
    from playfield.api.training import resume, train
    from playfield.api.watching import watch
    from playfield.core.errors import PlayfieldError
    from playfield.core.game import Game, GameSpec, Step
    from playfield.core.learner import Learner
    from playfield.core.policy import Decision, Policy
    from playfield.games.names import register_game

__version__ = "0.1.0"
__all__ = [
    "Decision",
    "Game",
    "GameSpec",
    "Learner",
    "PlayfieldError",
    "Policy",
    "Step",
    "evaluate",
    "load",
    "make",
    "make_gymnasium",
    "make_pettingzoo",
    "match",
    "names",
    "register_algo",
    "register_game",
    "resume",
    "train",
    "watch",
]

_HOMES = {
    "Decision": "core.policy",
    "Game": "core.game",
    "GameSpec": "core.game",
    "Learner": "core.learner",
    "PlayfieldError": "core.errors",
    "Policy": "core.policy",
    "Step": "core.game",
    "evaluate": "api.scoring",
    "load": "api.agent",
    "make": "api.games",
    "make_gymnasium": "api.games",
    "make_pettingzoo": "api.games",
    "match": "api.matches",
    "names": "api.listing",
    "register_algo": "api.registering",
    "register_game": "games.names",
    "resume": "api.training",
    "train": "api.training",
    "watch": "api.watching",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'playfield' has no attribute {name!r}")
    return getattr(importlib.import_module(f"playfield.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
