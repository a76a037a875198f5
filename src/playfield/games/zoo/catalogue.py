"""PettingZoo's own games, by names such as pettingzoo:classic/connect_four_v3."""

import importlib
from collections.abc import Callable
from typing import Any

from playfield.core.errors import BadInputError, did_you_mean, missing_extra

PREFIX = "pettingzoo:"
_MPE = PREFIX + "mpe/"  # these have moved to a package of their own


def import_pettingzoo(what: str) -> Any:
    try:
        import pettingzoo
    except ImportError as error:
        raise missing_extra(what, "pettingzoo") from error
    return pettingzoo


def _ids(what: str) -> dict[str, str]:
    registry = import_pettingzoo(what).aec_registry
    if what.lower().startswith(_MPE):
        try:
            importlib.import_module("mpe2")
        except ImportError as error:
            raise BadInputError(
                f'{what} needs a package that is not installed. Run: pip install "mpe2>=1.2"'
            ) from error
    return {PREFIX + "_v".join(i.rsplit("-v", 1)): i for i in registry}


def names() -> list[str]:
    try:
        return sorted(_ids(_MPE))
    except BadInputError:
        return sorted(_ids(PREFIX))


def look_up(name: str) -> str:
    known = _ids(name)
    if (found := name.lower().replace("-", "_")) not in known:
        close = did_you_mean(name.removeprefix(PREFIX), names())
        raise BadInputError(
            f"There is no game '{name}'.{close} `playfield list games` has them all."
        )
    return found


def maker(name: str) -> Callable[..., Any]:
    """The parallel form where there is one, as all of its seats then act in one batch."""
    pettingzoo, identifier = import_pettingzoo(name), _ids(name)[name]
    kind = "parallel" if identifier in pettingzoo.parallel_registry else "aec"

    def make(**arguments: Any) -> Any:
        from pettingzoo.env_registry.exceptions import FailedToImport

        try:
            return pettingzoo.make(kind, identifier, **arguments)
        except (ImportError, FailedToImport) as error:
            family = identifier.partition("/")[0]
            raise BadInputError(
                f"{name} needs more of PettingZoo's packages ({error.__cause__ or error}). "
                f'Run: pip install "pettingzoo[{family}]"'
            ) from None

    return make
