"""The packages that register well-known Gymnasium ids."""

import importlib
import warnings

from playfield.core.errors import missing_extra

_MO_GYMNASIUM = (
    "mo-",
    "breakable-bottles-",
    "deep-sea-treasure-",
    "fishwood-",
    "four-room-",
    "fruit-tree-",
    "minecart-",
    "resource-gathering-",
    "water-reservoir-",
)
# The start of an id, and the package and extra that register it.
REGISTRARS = {
    "minigrid-": ("minigrid", "minigrid"),
    "babyai-": ("minigrid", "minigrid"),
    "dm_control/": ("shimmy", "dm-control"),
    **dict.fromkeys(_MO_GYMNASIUM, ("mo_gymnasium", "mo-gymnasium")),
}


def register(name: str) -> None:
    for start, (package, extra) in REGISTRARS.items():
        if name.lower().startswith(start):
            try:
                with warnings.catch_warnings(action="ignore"):  # dm_control misses a display
                    importlib.import_module(package)
            except ImportError as error:
                raise missing_extra(name, extra) from error
