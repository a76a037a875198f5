"""A Policy made of one for each seat."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from playfield.core.errors import BadInputError
from playfield.core.game import Arrays
from playfield.core.policy import Decision, Sight
from playfield.core.state import Tree

KIND = "by-seat"


def share_of(arrays: Arrays, seat: int) -> Arrays:
    prefix = f"seat{seat}."
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def _joined(shares: list[Arrays]) -> Arrays:
    return {f"seat{i}.{name}": x for i, share in enumerate(shares) for name, x in share.items()}


@dataclass(frozen=True)
class BySeat:
    policies: tuple[Any, ...]
    greedy: bool | None = None
    """None leaves each its own rule."""
    epsilon: float = 0.0

    def start(self, rows: int) -> Arrays:
        return _joined([policy.start(rows) for policy in self.policies])

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        if sight.seat.max() >= len(self.policies):
            raise BadInputError(f"This agent has policies for seats 0 to {len(self.policies) - 1}.")
        actions: Any = 0
        for seat in np.unique(sight.seat[sight.playing]).tolist():
            policy, rows = self.policies[seat], sight.playing & (sight.seat == seat)
            decision = self._ruled(policy).act(
                replace(sight, playing=rows, fresh=sight.fresh & rows), share_of(memory, seat)
            )
            actions = np.where(rows[:, None], decision.actions, actions)
        return Decision(actions, memory)

    def _ruled(self, policy: Any) -> Any:
        greedy = policy.greedy if self.greedy is None else self.greedy
        return replace(policy, greedy=greedy, epsilon=self.epsilon)

    def state(self) -> Tree:
        states = [self._ruled(policy).state() for policy in self.policies]
        return {
            "kind": KIND,
            "weights": _joined([s.pop("weights") for s in states]),
            "seats": states,
        }

    @classmethod
    def from_state(cls, state: Tree, load: Callable[[Tree], Any]) -> "BySeat":
        weights = state["weights"]
        if not state["seats"]:
            raise ValueError("it has no seats")
        return cls(
            tuple(load(s | {"weights": share_of(weights, i)}) for i, s in enumerate(state["seats"]))
        )
