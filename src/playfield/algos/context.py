"""What every learner is built from, beside its own settings."""

from dataclasses import dataclass
from typing import Any

from playfield.core.game import Arrays
from playfield.games.recipe import Probe, Recipe


@dataclass(frozen=True, kw_only=True)
class Context:
    recipe: Recipe
    probe: Probe
    seed: int
    cores: int = 1
    threads: int = 1
    """For learning. Unlike `cores`, this changes the rounding of results."""
    device: str = "cpu"
    network: Any = None
    """The user's own network."""
    init: Arrays | None = None
    """Weights to start from."""
