"""The TAMER learner. An advance is one decision and one small gradient step, so that a window can
keep its pace. The game's reward is logged, and never learned from."""

import csv
import io
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import torch

from playfield.algos.common.env_runner import EnvRunner
from playfield.algos.common.optimiser import Optimiser
from playfield.algos.common.settings import OptimSettings
from playfield.algos.context import Context
from playfield.algos.tamer.credit import credit
from playfield.algos.tamer.settings import TamerSettings
from playfield.core.errors import BadInputError
from playfield.core.feedback import Coach
from playfield.core.game import Arrays, Game, Step
from playfield.core.learner import StepReport
from playfield.core.machine import check_memory
from playfield.core.state import Tree, fill, snapshot
from playfield.games.build import choose_workers, open_game, with_training_wrappers
from playfield.games.transforms.auto_reset import AutoReset
from playfield.games.transforms.base import Transform
from playfield.nets.action_set import sample_masked
from playfield.nets.q_network import QNetwork
from playfield.nets.tensors import (
    finite_weights,
    load_weights,
    load_what_fits,
    one_thread,
    to_torch,
)
from playfield.policies.q import QPolicy

_ADAM = OptimSettings(optimiser="adam", max_grad_norm=10.0)
_CPU = torch.device("cpu")
_MOST_SIGNALS = 1_000_000


class _Watched(Transform):
    """Inside the view, where the coach sees the game's own observations and actions."""

    coach: Coach
    deciding_at: float | None = None

    def after(self, step: Step) -> Step:
        self.latest = step.copy()
        return step

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        if self.deciding_at is not None:
            self.coach.judge(self.inner, self.latest, actions, self.deciding_at)
        self.deciding_at = None
        return super().step(actions, active)

    def state(self) -> Tree:
        return super().state() | {"latest": dict(self.latest.arrays())}

    def restore(self, state: Tree) -> None:
        self.latest = Step.from_arrays(state["latest"])
        super().restore(state)


class Tamer:
    metric_names: tuple[str, ...] = ("loss", "good", "bad")

    def __init__(self, settings: TamerSettings, context: Context) -> None:
        game_config, game_info, self._view = context.game_config, context.game_info, context.view
        if context.coach is None or game_info.spec.seats > 1 or context.copies > 1:
            raise BadInputError(
                "tamer learns one copy of a single-player game from a coach. "
                "Run: playfield teach GAME"
            )
        self._settings, self._rng = settings, np.random.default_rng(context.seed)
        row = {name: self._view.start(1)[name] for name in self._view.parts}
        check_memory(
            {"--algo.remembered": 3 * settings.remembered * sum(x.nbytes for x in row.values())}
        )
        self._seen = {name: x.repeat(settings.remembered, axis=0) for name, x in row.items()}
        # For each stored decision: its action, its total credit, and that times the signals.
        self._told = {
            name: np.zeros(settings.remembered, np.float32) for name in ("action", "credit", "sum")
        }
        self._signals = np.zeros((0, 3))
        """When each was heard, what it was, and whether a script gave it."""
        self._decisions = 0
        with torch.random.fork_rng([]), one_thread():
            torch.default_generator.manual_seed(context.seed)
            self._network = QNetwork(self._view, settings.shape, context.network)
        torch.nn.init.zeros_(self._network.head.weight)  # so that it starts by trying everything
        if context.init is not None:
            load_what_fits(self._network, context.init)
        self._optimiser = Optimiser.of(self._network, _ADAM)
        with ExitStack() as stack:
            self._coach: Coach = context.coach(game_config, game_info, settings, context.seed)
            drawn = not self._coach.scripted
            workers = choose_workers(game_config, game_info, 1, 1, render=drawn)
            game: Game = stack.enter_context(
                open_game(game_config, game_info, 1, workers, render=drawn)
            )
            self._game = _Watched(game)
            self._game.coach = self._coach
            wrapped = with_training_wrappers(self._game, game_config.settings)
            self._runner = EnvRunner(
                AutoReset(wrapped, context.seed, game_config.settings.wrappers)
            )
            self._held = stack.pop_all()
        self.spec = self._runner.spec

    def _values(self, seen: Arrays) -> torch.Tensor:
        rows = len(next(iter(seen.values())))
        blank = torch.zeros(rows, 0), torch.zeros(1, rows, dtype=torch.bool)
        return self._network.forward(to_torch(seen, _CPU), *blank)[0][..., 0]

    def advance(self, done: float) -> StepReport:
        settings, runner, action_set = self._settings, self._runner, self._network.action_set
        with one_thread():
            with torch.no_grad():
                self._network.inputs.observe(
                    {name: part[None] for name, part in runner.obs.items()}
                )
                values = self._values(runner.obs).numpy()
            legal = action_set.legal(runner.legal, 1)
            best = legal & (values == values[legal].max())
            action = sample_masked(
                legal if self._rng.random() < settings.epsilon else best, self._rng.random(1)
            )
            self._store(int(action[0]))
            began = self._game.deciding_at = (self._decisions - 1) / settings.pace
            heard = self._hold(action, values[0], began)
            metrics = self._learn(heard)
        good = int((self._signals[:, 1] > 0).sum())
        advance = runner.report(metrics | {"good": good, "bad": len(self._signals) - good})
        return replace(advance, steps=1, finished=[(1, games) for _, games in advance.finished])

    def _store(self, action: int) -> None:
        slot = self._decisions % self._settings.remembered
        for name, part in self._runner.obs.items():
            self._seen[name][slot] = part[0]
        self._told["action"][slot], self._told["credit"][slot], self._told["sum"][slot] = (
            action,
            0,
            0,
        )
        self._decisions += 1

    def _hold(self, action: np.ndarray, values: np.ndarray, began: float) -> np.ndarray:
        """Plays the decision out. Returns the slots of the decisions that were spoken of."""
        settings, spoken_of = self._settings, np.zeros(0, int)
        for part in range(1, settings.hold + 1):
            step, clock = (
                self._runner.step(self._network.action_set.rows[action]),
                began + part / settings.hold / settings.pace,
            )
            for signal in self._coach.watch(self._game, self._game.latest, values, clock):
                spoken_of = self._hear(signal, clock)
            if step.ended[0] or step.legal is not None:
                break
        return spoken_of

    def _hear(self, signal: int, clock: float) -> np.ndarray:
        settings, pace = self._settings, self._settings.pace
        self._signals = np.vstack([self._signals, (clock, signal, self._coach.scripted)])[
            -_MOST_SIGNALS:
        ]
        reach = min(int(settings.latest * pace) + 2, settings.remembered)
        numbers = np.arange(max(0, self._decisions - reach), self._decisions)
        shares = credit(
            numbers / pace, (numbers + 1) / pace, clock, settings.soonest, settings.latest
        )
        slots = numbers % settings.remembered
        self._told["credit"][slots] += shares
        self._told["sum"][slots] += shares * signal
        return np.asarray(slots[shares > 0])

    def _learn(self, heard: np.ndarray) -> dict[str, float]:
        """Silence is no label. A decision's squared errors for all its signals, each weighted by
        its credit, have the gradient of one error from their weighted mean."""
        if not len(known := np.flatnonzero(self._told["credit"])):
            return {}
        slots = np.concatenate([heard, self._rng.choice(known, self._settings.minibatch)])
        told = to_torch({name: column[slots] for name, column in self._told.items()}, _CPU)
        values = self._values({name: part[slots] for name, part in self._seen.items()})
        said = values.gather(1, told["action"].long()[:, None])[:, 0]
        loss = (told["credit"] * (said - told["sum"] / told["credit"]).square()).sum() / told[
            "credit"
        ].sum()
        self._optimiser.step(loss, self._settings.lr)
        return {"loss": loss.item()}

    def policy(self) -> QPolicy:
        return QPolicy.frozen(self._view, self._network, self._settings.epsilon)

    def files(self) -> dict[str, bytes]:
        rows = [
            (f"{clock:.3f}", int(signal), "scripted" if scripted else "person")
            for clock, signal, scripted in self._signals
        ]
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
            [("seconds", "signal", "coach"), *rows]
        )
        return {"feedback.csv": text.getvalue().encode()}

    def state(self) -> Tree:
        return {
            "weights": finite_weights(self._network),
            "optimiser": self._optimiser.state(),
            "seen": {name: part[: self._decisions].copy() for name, part in self._seen.items()},
            "told": snapshot(self._told),
            "signals": self._signals,
            "decisions": self._decisions,
            "random": dict(self._rng.bit_generator.state),
            "coach": self._coach.state(),
            "player": self._runner.state(),
        }

    def restore(self, state: Tree) -> str | None:
        load_weights(self._network, state["weights"])
        self._optimiser.restore(state["optimiser"])
        self._signals, self._decisions = state["signals"], int(state["decisions"])
        fill({name: part[: self._decisions] for name, part in self._seen.items()}, state["seen"])
        fill(self._told, state["told"])
        self._rng.bit_generator.state = state["random"]
        self._coach.restore(state["coach"])
        return self._runner.restore(state["player"])

    def close(self) -> None:
        self._held.close()
