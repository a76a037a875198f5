"""The Q-table learner. It needs no torch."""

import logging
from contextlib import ExitStack

import numpy as np

from playfield.algos.common.env_runner import EnvRunner, final_observation
from playfield.algos.context import Context
from playfield.algos.qtable.settings import QTableSettings
from playfield.algos.qtable.table import UNKNOWN, ValueTable, update
from playfield.core.errors import BadInputError
from playfield.core.learner import StepReport
from playfield.core.machine import check_memory
from playfield.core.seeding import PerRowRng, derive
from playfield.core.state import Tree
from playfield.core.stopwatch import Stopwatch
from playfield.nets.action_set import FlatActionSet, epsilon_greedy, sample_masked
from playfield.policies.table import TablePolicy, check_countable, check_table, keys_of, most_states

log = logging.getLogger("playfield")


class QTable:
    metric_names: tuple[str, ...] = (
        "error",
        "states",
        "epsilon",
        "lr",
        "game_seconds",
        "learn_seconds",
    )

    def __init__(self, settings: QTableSettings, context: Context) -> None:
        self._settings, self._view = settings, context.view
        check_countable(self._view, context.game_info.spec)
        if context.network is not None:
            raise BadInputError("qtable has no network. Leave out network=, or use --algo dqn.")
        self._action_set = FlatActionSet(self._view.actions, settings.bins)
        states = min(settings.max_states, most_states(self._view))
        check_memory(
            {
                "--game.copies": context.game_bytes,
                "--algo.max-states": ValueTable.bytes_for(states, self._action_set.size),
            }
        )
        self._table = ValueTable(states, self._action_set.size, settings.initial)
        if context.init is not None:
            self._start_from(context.init)
        self._random = PerRowRng(derive(context.seed, "actions", context.copies))
        self._warned = False
        with ExitStack() as stack:
            self._runner = EnvRunner(stack.enter_context(context.open_game()))
            self._held = stack.pop_all()
        self.spec = self._runner.spec

    def _start_from(self, table: Tree) -> None:
        try:
            self._table.load(*check_table(table, self._action_set.size))
        except (KeyError, ValueError):
            raise BadInputError(
                "The --init agent is not a table for this game. Name one, or leave out --init."
            ) from None

    def advance(self, done: float) -> StepReport:
        settings, runner, table, action_set = (
            self._settings,
            self._runner,
            self._table,
            self._action_set,
        )
        lr = settings.lr * (1 - done if settings.schedule == "linear" else 1)
        watch, epsilon, errors = Stopwatch(), settings.epsilon(done), 0.0
        for _ in range(settings.rollout):
            rows = table.rows(keys_of(runner.obs))
            if not self._warned and (rows == UNKNOWN).any():
                self._warned = True
                log.warning(
                    "The table is full, so new states are not learned. See --algo.max-states."
                )
            chosen = self._choose(rows, epsilon)
            watch.lap("learn")
            step = runner.step(action_set.rows[chosen])
            watch.lap("game")
            obs, mask = final_observation(step)
            going_on = ~step.terminated[:, 0]
            next_rows = np.full(len(rows), UNKNOWN)
            next_rows[going_on] = table.rows(keys_of(obs)[going_on])
            errors += update(
                table.values,
                np.where(step.moved, rows, UNKNOWN),
                chosen,
                step.reward[:, 0, 0],
                settings.gamma * going_on,
                next_rows,
                action_set.legal(mask, len(rows)),
                lr,
            )
        watch.lap("learn")
        metrics = {"error": errors / max(1, runner.steps), "states": table.states}
        return runner.report(metrics | {"epsilon": epsilon, "lr": lr} | watch.seconds)

    def _choose(self, rows: np.ndarray, epsilon: float) -> np.ndarray:
        """Ties are broken at random, or a table of zeros would only ever try its first action."""
        legal = self._action_set.legal(self._runner.legal, len(rows))
        values = np.where(legal, self._table.values[rows], -np.inf)
        chosen = sample_masked(
            values == values.max(axis=1, keepdims=True), self._random.uniform(1)[:, 0]
        )
        return epsilon_greedy(chosen, legal, epsilon, self._random.uniform)

    def policy(self) -> TablePolicy:
        settings, table = self._settings, self._table.contents()
        return TablePolicy(
            self._view,
            settings.bins,
            self._action_set,
            table["keys"],
            table["values"],
            settings.epsilon_end,
            settings.greedy,
        )

    def state(self) -> Tree:
        return {
            "table": self._table.contents(),
            "random": self._random.counters.copy(),
            "player": self._runner.state(),
        }

    def restore(self, state: Tree) -> str | None:
        self._table.load(*check_table(state["table"], self._action_set.size))
        self._random.counters[:] = state["random"]
        return self._runner.restore(state["player"])

    def close(self) -> None:
        self._held.close()
