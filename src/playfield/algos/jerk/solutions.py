"""What JERK retains. Every copy adds to it and replays from it."""

from dataclasses import dataclass

import numpy as np

from playfield.core.state import Tree

_FADING = 0.95


@dataclass
class Solution:
    number: int
    presses: np.ndarray
    total: float
    plays: int = 1

    @property
    def mean(self) -> float:
        return self.total / self.plays


class Solutions:
    """Of one level."""

    def __init__(self, most: int) -> None:
        self._most, self._added, self.opening = most, 0, 0
        self.kept: list[Solution] = []

    def best(self) -> Solution | None:
        return max(self.kept, key=lambda solution: solution.mean, default=None)

    def add(self, presses: list[int], score: float) -> None:
        self._added += 1
        self.kept.append(Solution(self._added, np.array(presses, np.int32), score))
        if len(self.kept) > self._most:
            del self.kept[int(np.argmin([solution.mean for solution in self.kept]))]

    def explored(self, presses: list[int], rewards: list[float]) -> None:
        """Keeps the presses up to the first peak of the score."""
        peak = int((scores := np.cumsum(rewards)).argmax())
        self.add(presses[: peak + 1], float(scores[peak]))

    def replayed(self, number: int, score: float) -> None:
        for solution in self.kept:
            if solution.number == number:
                solution.total, solution.plays = solution.total + score, solution.plays + 1

    def queued(self, presses: list[int], rewards: list[float]) -> None:
        """Keeps one list, whose record fades so that a lucky game is not followed for ever."""
        if not self.kept or sum(rewards) > self.kept[0].total:
            self.kept.clear()
            self.add(
                [p for p, reward in zip(presses, rewards, strict=True) if reward > 0], sum(rewards)
            )
        self.kept[0].total *= _FADING

    def state(self) -> Tree:
        kept = [dict(vars(solution)) for solution in self.kept]
        return {"added": self._added, "opening": self.opening, "kept": kept}

    def restore(self, state: Tree) -> None:
        self._added, self.opening = int(state["added"]), int(state["opening"])
        self.kept = [Solution(**solution) for solution in state["kept"]]
