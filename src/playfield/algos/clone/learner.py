"""Behaviour cloning: make the recorded actions likely. With a teacher it is DAgger (Ross et al.
2011): the pupil plays, and learns what the teacher would have done in its place.

The pupil plays in either case, as only its score shows how good the copy is.
"""

import math
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from playfield.algos.clone.settings import CloneSettings
from playfield.algos.common.compiled_optimiser import CompiledOptimiser
from playfield.algos.common.demos import cloning_loss, labelled, observe_demos, store_demos
from playfield.algos.common.env_runner import first_seat
from playfield.algos.common.learner_thread import Metrics
from playfield.algos.common.loop import LOOP_METRICS, ActorLearnerLoop
from playfield.algos.common.network import build_network
from playfield.algos.common.replay.buffer import ReplayBuffer
from playfield.algos.common.sampler import CorrelatedSampler
from playfield.algos.context import Context
from playfield.algos.ppo.fast import quickest_actor
from playfield.arena.single_agent import SingleAgentWrapper
from playfield.arena.teacher import Teacher
from playfield.core.errors import BadInputError
from playfield.core.game import Game, Step
from playfield.core.learner import StepReport
from playfield.core.state import Tree
from playfield.core.stopwatch import Stopwatch
from playfield.games.transforms.view import Preprocessed
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.settings import NetworkSettings, TorsoSettings
from playfield.policies.actor_critic import ActorCriticPolicy


class Clone(ActorLearnerLoop[ActorCritic]):
    def __init__(self, settings: CloneSettings, context: Context) -> None:
        if context.demos is None and context.teacher is None:
            raise BadInputError(
                "clone needs something to imitate. Add --demos FILE, or --teacher AGENT."
            )
        self._settings, self._view = settings, context.view
        torso = {field.name: getattr(settings, field.name) for field in fields(TorsoSettings)}
        shape = NetworkSettings(shared=True, **torso)
        make = partial(ActorCritic, self._view, shape, std=settings.deviation)
        network = build_network(make, settings, context, partial(self._memory_needed, context))
        self._rng = np.random.default_rng(context.seed)
        self._demos, self._held_out = self._store(context, network)
        self._teacher: Teacher | None = None
        if context.teacher:
            context = replace(context, seat=partial(self._add_teacher, context, context.seat))
        super().__init__(settings, context, network)
        self.spec, copies = self.runner.spec, self.runner.spec.copies
        self._lessons = None
        if self._teacher:
            spec = labelled(context, network, settings.sequence)
            self._lessons = self.remember("lessons", ReplayBuffer(spec, settings.buffer, copies))
            self._begin_lessons()
        sampler = CorrelatedSampler(copies, self.spec.actions.width, 1, context.seed)
        actor = quickest_actor(network)(self.acting_network, copies, sampler)
        self._actor = self.remember("actor", actor)
        self._optimiser = self.remember("optimiser", CompiledOptimiser.of(network, settings))
        self.remember("random", self._rng)
        self.updates = 0
        self.remember_numbers("updates")
        measures = ("loss", "accuracy") if self._view.actions.choices else ("loss",)
        tested = [f"held_out_{name}" for name in measures] if self._held_out else []
        self.metric_names: tuple[str, ...] = (*measures, *tested, *LOOP_METRICS)

    def _memory_needed(self, context: Context, network: ActorCritic) -> dict[str, int]:
        spec, size = labelled(context, network, self._settings.sequence), self._settings.buffer
        if context.teacher and size < (least := 2 * context.copies * (spec.reach + 1)):
            raise BadInputError(
                f"--algo.buffer {size:,} is too small. Raise it to {least:,} or more."
            )
        return {"--algo.buffer": spec.bytes_for(size)} if context.teacher else {}

    def _store(self, context: Context, network: ActorCritic) -> list[ReplayBuffer | None]:
        """Those to learn from, and those held out. One game's steps are too alike to be split."""
        if (demos := context.demos) is None:
            return [None, None]
        games = [demos.games[i] for i in self._rng.permutation(len(demos.games))]
        held = min(math.ceil(self._settings.held_out * len(games)), (len(games) - 1) // 2)
        spec, unscaled = (
            labelled(context, network, self._settings.sequence),
            self._view.actions.unscaled,
        )
        buffers = [
            store_demos(replace(demos, games=share), context, spec, unscaled) if share else None
            for share in (games[held:], games[:held])
        ]
        assert buffers[0] is not None
        observe_demos(network, buffers[0])
        return buffers

    def _add_teacher(
        self, context: Context, seat: Callable[[Game], Game] | None, game: Game
    ) -> Game:
        assert context.teacher is not None
        self._teacher = game = Teacher(game, context.teacher, context.seed)
        if seat and isinstance(game := seat(game), SingleAgentWrapper):
            self._teacher.seat = game.seat
        return game

    def _begin_lessons(self) -> None:
        if self._lessons:
            self._lessons.begin(self.runner.obs, self.runner.legal, np.ones_like(self.runner.fresh))

    def advance(self, done: float) -> StepReport:
        settings, runner = self._settings, self.runner
        self._update_acting_network()
        due = int(self.steps * settings.reuse / settings.minibatch) - self.updates
        learning = self._start_learning(partial(self._learn, due), done) if due > 0 else None
        watch, lessons = Stopwatch(), []
        self._actor.begin_rollout(settings.rollout, done)
        for _ in range(settings.rollout):
            label = self._labels()
            choice = self._actor.act(runner.obs, runner.legal, runner.fresh)
            watch.lap("act")
            lessons.append((label, runner.step(choice.game_action), self._actor.memory.copy()))
            watch.lap("game")
        metrics = learning.result() if learning else {}
        if self._lessons:
            self._keep(self._lessons, lessons)
        self.steps += runner.steps
        return runner.report(metrics | watch.seconds)

    def _labels(self) -> Any:
        if self._teacher is None:
            return None
        viewed = self.runner.game.inner
        assert isinstance(viewed, Preprocessed)
        return self._view.actions.unscaled(viewed.from_game_action(self._teacher.labels))

    def _keep(
        self, buffer: ReplayBuffer, lessons: list[tuple[np.ndarray, Step, np.ndarray]]
    ) -> None:
        for lesson in lessons:
            buffer.add(*lesson)
        seen = [first_seat(step.obs) for _, step, _ in lessons]
        self._network.inputs.observe({name: np.stack([x[name] for x in seen]) for name in seen[0]})

    def _learn(self, updates: int, lr: float) -> Metrics:
        size, network = self._settings.minibatch, self._network
        sources = [buffer for buffer in (self._demos, self._lessons) if buffer]
        totals = torch.zeros(2, device=network.device)
        for _ in range(updates):
            buffer = sources[self.updates % len(sources)]
            loss, accuracy = cloning_loss(network, buffer.sample(size, 0, 1.0, self._rng))
            self._optimiser.step(loss, lr)
            totals += torch.stack([loss.detach(), accuracy]) / updates
            self.updates += 1
        found = dict(zip(("loss", "accuracy"), totals.tolist(), strict=True))
        if self._held_out:
            with torch.no_grad():
                loss, accuracy = cloning_loss(
                    network, self._held_out.sample(size, 0, 1.0, self._rng)
                )
            found |= {"held_out_loss": float(loss), "held_out_accuracy": float(accuracy)}
        return {name: value for name, value in found.items() if name in self.metric_names}

    def restore(self, state: Tree) -> str | None:
        inexact = super().restore(state)
        if self.runner.restarted:
            self._begin_lessons()
        return inexact

    def policy(self) -> ActorCriticPolicy:
        return ActorCriticPolicy.frozen(self._view, self._network, self._settings.greedy, 1.0)
