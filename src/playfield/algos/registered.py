"""A learner of the user's own. It is handed a EnvRunner, and its policy gets the same view."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np

from playfield.algos.common.env_runner import EnvRunner
from playfield.algos.context import Context
from playfield.core.errors import BadInputError
from playfield.core.game import Step
from playfield.core.learner import Learner, StepReport
from playfield.core.machine import check_memory
from playfield.core.state import Tree
from playfield.games.transforms.check_inputs import checked_actions
from playfield.policies.user.registered import RegisteredPolicy


class CheckedEnvRunner(EnvRunner):
    def step(self, actions: Any) -> Step:
        everyone = np.ones(self.spec.copies, bool)
        return super().step(checked_actions(self.spec.actions, actions, everyone, self.legal))


class Registered:
    def __init__(
        self, name: str, make: Callable[..., Learner], settings: Any, context: Context
    ) -> None:
        if context.network is not None or context.init is not None:
            raise BadInputError(f"{name} makes its own network. Leave out network= and init=.")
        self._name, self._view = name, context.view
        check_memory({"--game.copies": context.game_bytes})
        with ExitStack() as stack:
            self._player = CheckedEnvRunner(stack.enter_context(context.open_game()))
            self._inner = make(self._player, settings, context.seed)
            stack.callback(self._inner.close)
            self._held = stack.pop_all()
        self.spec = self._player.spec
        self.metric_names = tuple(getattr(self._inner, "metric_names", ()))

    def advance(self, done: float) -> StepReport:
        advance = self._inner.advance(done)
        if not isinstance(advance, StepReport):
            raise BadInputError(f"{self._name}'s advance() must return player.report(metrics).")
        return advance

    def policy(self) -> RegisteredPolicy:
        return RegisteredPolicy(self._view, self._name, self._inner.policy())

    def state(self) -> Tree:
        return {"own": self._inner.state(), "player": self._player.state()}

    def restore(self, state: Tree) -> str | None:
        inexact = self._player.restore(state["player"])
        return self._inner.restore(state["own"]) or inexact

    def close(self) -> None:
        self._held.close()
