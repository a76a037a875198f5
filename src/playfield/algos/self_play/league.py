"""The past selves, how the learner fares against each, and its rating."""

from dataclasses import dataclass

import numpy as np

from playfield.arena.statistics import ELO
from playfield.core.state import Chunk, Tree

_REMEMBERED_GAMES = 100
_LEAST_WEIGHT = 0.01


@dataclass
class Snapshot:
    steps: int
    policy: Tree
    rating: float
    beaten: float = 0.5
    """The learner's recent share of the points against it."""


def _step_of_rating(points: float, games: float, lead: float) -> float:
    """A damped Newton step towards the lead that explains these results."""
    return float(
        ELO * (points - games / (1 + np.exp(-lead / ELO))) * 4 / (games + _REMEMBERED_GAMES)
    )


class League:
    def __init__(self, size: int) -> None:
        self._size = size
        self.members: dict[int, Snapshot] = {}
        self.rating = 0.0
        """The untrained learner has 0."""
        self._edge = 0.0
        """Its lead over its present self, which plays with other randomness. That is no skill."""

    def admit(self, steps: int, policy: Tree) -> None:
        if len(self.members) == self._size:
            del self.members[max(self.members.values(), key=lambda past: past.beaten).steps]
        self.members[steps] = Snapshot(steps, policy, self.rating)

    def draw(self, rng: np.random.Generator) -> Snapshot:
        """The more it still beats the learner, the likelier."""
        members = list(self.members.values())
        weights = np.array([(1 - past.beaten) ** 2 + _LEAST_WEIGHT for past in members])
        return members[rng.choice(len(members), p=weights / weights.sum())]

    def record(self, past: Snapshot | None, points: float, games: float) -> None:
        """Results against a past self, or with None, against the present one."""
        if past is None:
            self._edge += _step_of_rating(points, games, self._edge)
        else:
            past.beaten += (points - games * past.beaten) / (games + _REMEMBERED_GAMES)
            self.rating += _step_of_rating(points, games, self.rating + self._edge - past.rating)

    def state(self) -> Tree:
        members = [
            vars(past) | {"policy": Chunk(f"self-{past.steps:015d}", past.policy.copy)}
            for past in self.members.values()
        ]
        return {"members": members, "rating": self.rating, "edge": self._edge}

    def restore(self, state: Tree) -> None:
        self.rating, self._edge = float(state["rating"]), float(state["edge"])
        members = [
            Snapshot(**past | {"policy": past["policy"].read()}) for past in state["members"]
        ]
        self.members = {past.steps: past for past in members}
