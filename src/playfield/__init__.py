"""Playfield teaches a computer to play any game, on the computer you already have.

The public API is exactly what `__all__` lists. It loads on first use, so that importing the
package, as every worker and `playfield --help` do, costs nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playfield.api.agent import load
    from playfield.api.games import make_gymnasium, make_pettingzoo
    from playfield.api.listing import names
    from playfield.api.matches import match
    from playfield.api.scoring import evaluate
    from playfield.api.training import resume, train
    from playfield.api.watching import watch
    from playfield.core.errors import PlayfieldError

__version__ = "0.1.0"
__all__ = [
    "PlayfieldError",
    "evaluate",
    "load",
    "make_gymnasium",
    "make_pettingzoo",
    "match",
    "names",
    "resume",
    "train",
    "watch",
]

_HOMES = {
    "PlayfieldError": "core.errors",
    "evaluate": "api.scoring",
    "load": "api.agent",
    "make_gymnasium": "api.games",
    "make_pettingzoo": "api.games",
    "match": "api.matches",
    "names": "api.listing",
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
