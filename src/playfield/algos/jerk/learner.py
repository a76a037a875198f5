"""The JERK learner. It presses the pad itself and reads raw rewards, so it needs no view or aid."""

from contextlib import ExitStack
from copy import deepcopy

import numpy as np

from playfield.algos.common.env_runner import EnvRunner
from playfield.algos.context import Context
from playfield.algos.jerk.attempt import Attempt, Pad
from playfield.algos.jerk.settings import JerkSettings
from playfield.algos.jerk.solutions import Solutions
from playfield.core.errors import BadInputError
from playfield.core.learner import StepReport
from playfield.core.machine import check_memory
from playfield.core.state import Tree
from playfield.core.stopwatch import Stopwatch
from playfield.games.build import open_game
from playfield.games.pads import find_button
from playfield.games.settings import TrainingWrappers
from playfield.games.transforms.auto_reset import AutoReset
from playfield.policies.sequences import SequencePolicy, opening_of


class Jerk:
    metric_names: tuple[str, ...] = ("solutions", "best", "game_seconds")

    def __init__(self, settings: JerkSettings, context: Context) -> None:
        game_config, game_info, spec = (
            context.game_config,
            context.game_info,
            context.game_info.spec,
        )
        names = ("LEFT", "RIGHT", settings.jump_button)
        left, right, jump = (1 << find_button(name, spec, "jerk") for name in names)
        if context.init is not None or context.network is not None:
            raise BadInputError("jerk has no weights. Leave out --init and network=.")
        self._settings, self._pad = settings, Pad(left, right, jump, len(spec.buttons))
        self._rng = np.random.default_rng(context.seed)
        self._levels = [Solutions(settings.solutions) for _ in spec.levels or ("",)]
        check_memory({"--game.copies": context.game_bytes})
        with ExitStack() as stack:
            game = stack.enter_context(
                open_game(game_config, game_info, context.copies, context.workers)
            )
            wrappers = game_config.settings.wrappers
            resampling = TrainingWrappers(
                resample=wrappers.resample, request_every=wrappers.request_every
            )
            self._game = AutoReset(game, context.seed, resampling)
            self._runner = EnvRunner(self._game)
            self._held = stack.pop_all()
        self.spec = self._runner.spec
        self._attempts = [self._begin(i, 0) for i in range(self.spec.copies)]

    def _begin(self, copy: int, done: float) -> Attempt:
        attempt, settings = Attempt(int(self._game.levels[copy])), self._settings
        solutions = self._levels[attempt.level]
        solutions.opening = opening_of(self._runner.obs, copy)
        best = solutions.best()
        if best and (settings.queue or self._rng.random() < settings.replay + done):
            attempt.script, attempt.replaying = best.presses.tolist(), best.number
        return attempt

    def _end(self, attempt: Attempt) -> None:
        solutions = self._levels[attempt.level]
        if self._settings.queue:
            solutions.queued(attempt.presses, attempt.rewards)
        elif attempt.replaying:
            solutions.replayed(attempt.replaying, sum(attempt.rewards))
        else:
            solutions.explored(attempt.presses, attempt.rewards)

    def advance(self, done: float) -> StepReport:
        watch, places = Stopwatch(), np.arange(self._pad.buttons)
        for _ in range(self._settings.rollout):
            masks = [a.choose(self._settings, self._pad, self._rng) for a in self._attempts]
            step = self._runner.step(np.array(masks)[:, None] >> places & 1)
            for i, ended in enumerate(step.ended.tolist()):
                if step.moved[i]:
                    self._attempts[i].presses.append(masks[i])
                    self._attempts[i].rewards.append(float(step.extras["raw_reward"][i]))
                if ended:
                    self._end(self._attempts[i])
                    self._attempts[i] = self._begin(i, done)
        watch.lap("game")
        metrics = {"solutions": float(sum(len(level.kept) for level in self._levels))}
        if means := [best.mean for level in self._levels if (best := level.best())]:
            metrics["best"] = float(np.mean(means))
        return self._runner.report(metrics | watch.seconds)

    def policy(self) -> SequencePolicy:
        found = [
            (best.mean, level.opening, best.presses)
            for level in self._levels
            if (best := level.best())
        ]
        found = sorted(found, key=lambda row: -row[0]) or [(0, 0, np.zeros(0, np.int32))]
        presses = np.zeros((len(found), 1 + max(len(row[2]) for row in found)), np.int32)
        for padded, (*_, sequence) in zip(presses, found, strict=True):
            padded[: len(sequence)] = sequence
        return SequencePolicy(self._pad.buttons, np.array([row[1] for row in found]), presses)

    def state(self) -> Tree:
        return {
            "levels": [level.state() for level in self._levels],
            "attempts": [deepcopy(vars(attempt)) for attempt in self._attempts],
            "random": dict(self._rng.bit_generator.state),
            "player": self._runner.state(),
        }

    def restore(self, state: Tree) -> str | None:
        for level, saved in zip(self._levels, state["levels"], strict=True):
            level.restore(saved)
        self._rng.bit_generator.state = state["random"]
        self._attempts = [Attempt(**deepcopy(attempt)) for attempt in state["attempts"]]
        if inexact := self._runner.restore(state["player"]):
            self._attempts = [self._begin(i, 0) for i in range(self.spec.copies)]
        return inexact

    def close(self) -> None:
        self._held.close()
