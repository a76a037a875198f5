"""The user's own Policy objects: as they are, or from a registered learner, behind its view."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from playfield.core.actions import ActionLayout
from playfield.core.errors import BadInputError
from playfield.core.game import Arrays
from playfield.core.policy import Decision, Policy, Sight, explore
from playfield.core.state import Tree
from playfield.games.transforms.check_inputs import checked_actions
from playfield.games.transforms.view import View

KIND = "registered"
_OWN = "$own:"

MAKERS: dict[str, Callable[[Arrays], Policy]] = {}
"""By learner, what makes its policy from the arrays in an agent file."""


@dataclass(frozen=True)
class CheckedPolicy:
    inner: Policy
    actions: ActionLayout

    def start(self, rows: int) -> Any:
        return self.inner.start(rows)

    def act(self, sight: Sight, memory: Any) -> Decision:
        decision = self.inner.act(sight, memory)
        if not isinstance(decision, Decision):
            raise BadInputError("A Policy's act() must return Decision(actions, memory).")
        actions = checked_actions(self.actions, decision.actions, sight.playing, sight.legal)
        return replace(decision, actions=actions)


@dataclass(frozen=True)
class RegisteredPolicy:
    view: View
    algo: str
    inner: Any
    greedy: bool = True
    """Has no effect: the action rule is the user's."""
    epsilon: float = 0.0

    def start(self, rows: int) -> Arrays:
        return self.view.start(rows) | _marked(self.inner.start(rows))

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        rows, layout = sight.playing, self.view.actions
        seen = self.view.observe(sight.obs, sight.reward, rows, sight.fresh, memory)
        own = {name.removeprefix(_OWN): a for name, a in memory.items() if name.startswith(_OWN)}
        decision = CheckedPolicy(self.inner, layout).act(replace(sight, obs=seen), own)
        actions = explore(decision.actions, sight, layout, self.epsilon)
        return Decision(
            self.view.to_game_action(actions, memory, rows), memory | _marked(decision.memory)
        )

    def state(self) -> Tree:
        return {"kind": KIND, "algo": self.algo, "weights": self.inner.state()}

    @classmethod
    def from_state(cls, state: Tree, view: View, own: object) -> "RegisteredPolicy":
        if (algo := state["algo"]) not in MAKERS:
            raise BadInputError(
                f"This agent comes from a learner of someone's own, '{algo}'. "
                "Open it from Python, after the call of register_algo that names that learner."
            )
        return cls(view, algo, MAKERS[algo](state["weights"]))


def _marked(memory: Arrays | None) -> Arrays:
    return {_OWN + name: array for name, array in (memory or {}).items()}
