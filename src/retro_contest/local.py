from pathlib import Path
from typing import Any

from playfield.api.serving import original_env


def make(
    game: str,
    state: str | None = None,
    discrete_actions: bool = False,
    bk2dir: str | Path | None = None,
) -> Any:
    """A console game, or `runner`, under the contest's rules and with the old Gym's methods."""
    return original_env(game, state, discrete_actions, bk2dir, seed=None)
