"""What the evolution methods have in common. None of them knows of games."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from playfield.algos.evolution.genomes import Genome
from playfield.core.seeding import derive
from playfield.core.state import Tree


@dataclass(frozen=True)
class Candidates:
    """Members to be played. A generation has one round for all, then one to judge the best."""

    members: list[Genome]
    parent: np.ndarray | None
    trials: int = 0
    """Games for each, if not the usual number."""


class Strategy(Protocol):
    metrics: dict[str, float]

    def ask(self) -> Candidates:
        """The same until `tell`."""

    def tell(self, returns: np.ndarray, behaviours: list[np.ndarray]) -> None: ...

    def champion(self) -> tuple[np.ndarray, Tree]:
        """The weights to hand back, and their genome if they have one."""

    def state(self) -> Tree: ...

    def restore(self, state: Tree) -> None: ...


def draw_seeds(seed: int, generation: int, count: int) -> list[int]:
    return list((derive(seed, f"generation {generation}", count) >> 32).tolist())
