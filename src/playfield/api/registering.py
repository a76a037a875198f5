"""`register_algo`."""

import keyword
import re
from collections.abc import Callable, Mapping
from dataclasses import make_dataclass
from functools import partial
from typing import Any

from playfield.algos.registered import Registered
from playfield.algos.registry import ALGOS, Algo
from playfield.core.errors import BadInputError
from playfield.core.game import Arrays
from playfield.core.learner import Learner
from playfield.core.policy import Policy
from playfield.core.settings import setting
from playfield.policies.user.registered import MAKERS

_METHODS = ("advance", "policy", "state", "restore")
_RESERVED_KEYS = ("name", "threads")


def register_algo(
    name: str,
    learner: type[Learner],
    policy: Callable[[Arrays], Policy],
    settings: Mapping[str, bool | int | float | str] | None = None,
) -> None:
    """Offer a learner of your own to `train`, in this process. See docs/extending.md."""
    if not isinstance(name, str) or not re.fullmatch("[a-z][a-z0-9-]*", name):
        raise BadInputError(f"{name!r} cannot name a learner. Use small letters, digits and -.")
    if name in ALGOS and name not in MAKERS:
        raise BadInputError(f"There is a learner called {name} already. Choose another name.")
    inherited = [m for m in _METHODS if getattr(learner, m, None) in (None, getattr(Learner, m))]
    if inherited or Learner not in getattr(learner, "__mro__", ()) or not callable(policy):
        raise BadInputError(
            f"Register a subclass of playfield.Learner that defines {', '.join(_METHODS)}, and a "
            "function that makes its policy from that policy's state()."
        )
    summary = (learner.__doc__ or "your own").splitlines()[0]
    ALGOS[name] = Algo(summary, _settings(settings or {}), partial(Registered, name, learner))
    MAKERS[name] = policy


def _settings(defaults: Mapping[str, Any]) -> type:
    for key, value in defaults.items():
        named = re.fullmatch("[a-z][a-z0-9_]*", str(key)) and not keyword.iskeyword(key)
        if not named or key in _RESERVED_KEYS or type(value) not in (bool, int, float, str):
            raise BadInputError(
                f"{key!r} = {value!r} cannot be a setting. Give a number, a switch or text, under "
                f"a lower-case Python name other than {' and '.join(_RESERVED_KEYS)}."
            )
    fields = [(key, type(value), setting(value, "")) for key, value in defaults.items()]
    return make_dataclass("Settings", fields, namespace={"threads": lambda *_: 1}, frozen=True)
