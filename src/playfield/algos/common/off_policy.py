"""The loop of an off-policy learner: play into a replay buffer, and learn from samples of it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

import numpy as np

from playfield.algos.common.actors import Actor
from playfield.algos.common.demos import observe_demos, store_demos
from playfield.algos.common.env_runner import first_seat
from playfield.algos.common.learner_thread import Metrics
from playfield.algos.common.loop import ActorLearnerLoop
from playfield.algos.common.network import AnyNetwork
from playfield.algos.common.replay.buffer import ReplayBuffer, Sample, TransitionSpec
from playfield.algos.common.replay.hindsight import Hindsight
from playfield.algos.common.replay.settings import ReplaySettings
from playfield.algos.common.returns import Horizon, ReturnScale
from playfield.algos.context import Context
from playfield.core.errors import BadInputError
from playfield.core.game import Step
from playfield.core.learner import StepReport
from playfield.core.state import Tree
from playfield.core.stopwatch import Stopwatch
from playfield.games.gym.goals import ACHIEVED, DESIRED
from playfield.nets.base import Network

_COPIES_OF_A_SAMPLE = 32


@dataclass(frozen=True)
class OffPolicySpec:
    """What a learner stores of each step, besides its observation."""

    action: np.ndarray
    """An example: an int32 index, or a row of floats."""
    objectives: int = 1

    def transitions(
        self, settings: ReplaySettings, context: Context, network: Network
    ) -> TransitionSpec:
        return TransitionSpec(
            view=context.view,
            masked=context.game_info.spec.masked,
            action=self.action,
            objectives=self.objectives,
            memory_size=network.memory_size,
            sequence=settings.sequence if network.memory_size else 1,
        )

    def memory_needed(
        self, settings: ReplaySettings, context: Context, network: Network
    ) -> dict[str, int]:
        spec = self.transitions(settings, context, network)
        # A step can take two slots, and a move is of use only with those before it.
        if settings.buffer < (least := 2 * context.copies * (spec.reach + 1)):
            raise BadInputError(
                f"--algo.buffer {settings.buffer:,} cannot hold the last few steps of "
                f"{context.copies:,} copies. Raise it to {least:,} or more, or lower --game.copies."
            )
        seen = sum(array.nbytes for array in context.view.start(spec.sequence).values())
        return {
            "--algo.buffer": spec.bytes_for(settings.buffer),
            "--algo.minibatch": settings.minibatch * seen * _COPIES_OF_A_SAMPLE,
        }


class OffPolicyLoop(ActorLearnerLoop[AnyNetwork]):
    """`network` is the one that acts. The learner keeps any others, such as critics."""

    def __init__(
        self, settings: ReplaySettings, context: Context, network: AnyNetwork, spec: OffPolicySpec
    ) -> None:
        super().__init__(settings, context, network)
        self._settings, self.updates, self._done = settings, 0, 0.0
        self.remember_numbers("updates")
        transitions = spec.transitions(settings, context, network)
        self.replay = self.remember(
            "replay", ReplayBuffer(transitions, settings.buffer, context.copies)
        )
        self._store_first_observations()
        self.return_scale, self._horizon = ReturnScale(context.copies, settings.gamma), None
        if settings.shorten_horizon:
            self._horizon = self.remember("horizon", Horizon(context.copies))
        self._hindsight, self._transitions = None, transitions
        self._demos: ReplayBuffer | None = None
        if settings.hindsight:
            with ExitStack() as unless_built:
                unless_built.callback(self.close)
                self._hindsight = self.remember(
                    "hindsight", Hindsight(settings, context, self._held)
                )
                unless_built.pop_all()

    def keep_demos(self, context: Context, as_stored: Callable[[np.ndarray], np.ndarray]) -> None:
        """They get a buffer of their own, so that no later step ever takes their place."""
        if context.demos is None:
            return

        def observe(steps: list[Step]) -> None:
            own = ReturnScale(len(steps[0].moved), self._settings.gamma)
            own.observe(steps)
            self.return_scale.largest = max(self.return_scale.largest, own.largest)

        with ExitStack() as unless_stored:
            unless_stored.callback(self.close)
            self._demos = store_demos(context.demos, context, self._transitions, as_stored, observe)
            unless_stored.pop_all()
        observe_demos(self._network, self._demos)

    @property
    def gamma(self) -> float:
        return min(self._settings.gamma, self._horizon.gamma if self._horizon else 1)

    @property
    def is_warming_up(self) -> bool:
        return self.steps < self._settings.learn_after

    def advance(
        self,
        actor: Actor,
        learn: Callable[[int, float], Metrics],
        observe: Callable[[list[Step]], object],
        done: float,
    ) -> StepReport:
        """`learn(updates, lr)` takes the gradient steps that are due. New steps reach the buffer
        and `observe` only once it is over, so that playing and learning can overlap."""
        settings, runner = self._settings, self.runner
        self._update_acting_network()
        self._done = done
        due = int((self.steps - settings.learn_after) / settings.update_every) - self.updates
        learning = None
        if due > 0 and not self.replay.is_empty:
            learning = self._start_learning(partial(learn, due), done)
        watch, moves = Stopwatch(), []
        for _ in range(settings.rollout):
            choice = actor.act(runner.obs, runner.legal, runner.fresh)
            watch.lap("act")
            moves.append((choice.action, runner.step(choice.game_action), actor.memory.copy()))
            watch.lap("game")
        metrics = learning.result() if learning else {}
        watch.skip()
        places = np.concatenate([self.replay.add(*move) for move in moves])
        if self._hindsight:
            self._hindsight.favour_changes(self.replay, places)
        steps = [step for _, step, _ in moves]
        seen = [first_seat(step.obs) for step in steps]
        stacked = {name: np.stack([x[name] for x in seen]) for name in seen[0]}
        if self._hindsight:  # whose goals are mostly those that were achieved
            stacked[DESIRED] = np.concatenate([stacked[DESIRED], stacked[ACHIEVED]])
        self._network.inputs.observe(stacked)
        if self._horizon:
            self._horizon.observe(steps)
            self.return_scale.gamma = self.gamma
        observe(steps)
        watch.lap("act")
        self.steps += runner.steps
        return runner.report(metrics | watch.seconds)

    def samples(self, count: int, rng: np.random.Generator) -> Iterator[Sample]:
        """One for each gradient step. `updates` counts those before it."""
        for _ in range(count):
            yield self.draw(self._settings.minibatch, rng)
            self.updates += 1

    def draw(self, size: int, rng: np.random.Generator) -> Sample:
        """Rows from demonstrations come last, and have no `indices`."""
        steps = 1 if self._hindsight else self._settings.n_step
        shown = int(size * self._settings.demo_share) if self._demos else 0
        sample = self._from(self.replay, size - shown, steps, rng)
        return (
            sample.joined(self._from(self._demos, shown, steps, rng))
            if self._demos and shown
            else sample
        )

    def _from(
        self, buffer: ReplayBuffer, size: int, steps: int, rng: np.random.Generator
    ) -> Sample:
        sample = buffer.sample(size, steps, self.gamma, rng)
        if self._hindsight:
            self._hindsight.relabel(sample, buffer, self.gamma, self._done, rng)
        return sample

    def restore(self, state: Tree) -> str | None:
        inexact = super().restore(state)
        if self.runner.restarted:
            self._store_first_observations()
        return inexact

    def _store_first_observations(self) -> None:
        self.replay.begin(self.runner.obs, self.runner.legal, np.ones_like(self.runner.fresh))
