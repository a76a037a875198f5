"""The one training loop. It owns budgets, signals, logs, periodic evaluation and checkpoints."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from typing import Any

from playfield.core.errors import RunError
from playfield.core.learner import Learner, StepReport
from playfield.core.storage import HeldFileError, write_bytes
from playfield.games.config import GameInfo
from playfield.policies.agent_file import AgentFile
from playfield.runs.config.config import Config
from playfield.runs.final_eval import Evaluator
from playfield.runs.fingerprint import fingerprint
from playfield.runs.periodic_eval import EVALUATION_METRICS, PeriodicEvaluation, agent_file
from playfield.runs.progress import FailedRunError, Observer, Progress, Run, Status
from playfield.runs.signals import DeferredSignals
from playfield.runs.stats import RunStats
from playfield.runs.store import folder
from playfield.runs.store.checkpoints import Checkpoints
from playfield.runs.store.logs import EpisodeLog, MetricLog
from playfield.runs.tracking.trackers import Trackers

log = logging.getLogger("playfield")

_METRIC_ROWS = 200
_OWN_METRICS = ("seconds", "episodes", "score", "steps_per_second", "checkpoint_seconds")


@dataclass
class LoopState:
    """The loop's own part of a checkpoint."""

    stats: RunStats
    episodes_size: int = 0
    metrics_size: int = 0
    reached: float | None = None
    """The `--until` score that the agent was shown to have, while it is still that agent."""
    next_check: int = 0
    """The step before which it is not tested for that again."""


class TrainingLoop:
    def __init__(
        self,
        config: Config,
        game_info: GameInfo,
        learner: Learner,
        checkpoints: Checkpoints,
        loop_state: LoopState,
        agent_steps: int,
        as_agent: Callable[[AgentFile], Any],
        trackers: Trackers,
    ) -> None:
        """An agent file of `agent_steps` stays until training has come further. `as_agent` makes
        what a callback gets."""
        self._as_agent, self._trackers = as_agent, trackers
        self._agent_steps, self._code = agent_steps, fingerprint(config)
        self._config, self._game_info, self._learner = config, game_info, learner
        self._checkpoints, self._path = checkpoints, checkpoints.run
        self._loop_state, self._stats = loop_state, loop_state.stats
        self._since_row: dict[str, float] = defaultdict(float)
        self._last_row = (self._stats.steps, self._stats.seconds)

    def run(
        self, observers: Sequence[Observer], signals: DeferredSignals, minutes: float | None
    ) -> Run:
        """Train until something says stop. `minutes` limits this session."""
        try:
            with ExitStack() as stack:
                self._open_files(stack)
                status = self._train(observers, signals, minutes)
                self._save()
        except RunError as error:
            # The learner's state may be torn, so the last good checkpoint stands.
            raise FailedRunError(
                error, self._stats.outcome(self._path, "failed")
            ) from error.__cause__
        return self._stats.outcome(self._path, status)

    def _open_files(self, stack: ExitStack) -> None:
        learner, loop_state, path = self._learner, self._loop_state, self._path
        names = (*_OWN_METRICS, *learner.metric_names, *EVALUATION_METRICS)
        board_from = self._stats.steps if self._config.run.tensorboard else None
        self._episodes = stack.enter_context(
            closing(
                EpisodeLog(path, learner.spec, loop_state.episodes_size, step=self._stats.steps)
            )
        )
        self._metrics = stack.enter_context(
            closing(
                MetricLog(path, names, loop_state.metrics_size, board_from, step=self._stats.steps)
            )
        )
        self._evaluate = stack.enter_context(
            closing(PeriodicEvaluation(self._config, self._game_info, path / folder.BEST))
        )

    def _train(
        self, observers: Sequence[Observer], signals: DeferredSignals, minutes: float | None
    ) -> Status:
        settings, stats = self._config.run, self._stats
        if stats.steps == 0:
            self._save()
        start = saved = time.monotonic()
        earlier_seconds, asked_to_stop, testing = stats.seconds, False, 0.0
        while True:
            if stats.done(settings) >= 1:
                return "finished"
            if self._has_reached():
                return "reached"
            if signals.received:
                return "interrupted"
            if asked_to_stop or (minutes and time.monotonic() - start >= 60 * minutes):
                return "stopped"
            if stats.steps and time.monotonic() - saved >= settings.checkpoint_seconds:
                self._save_in_passing()
                saved = time.monotonic()
            steps, done = stats.steps, stats.done(settings)
            advance = self._learner.advance(done)
            stats.add(advance, self._learner.spec.copies)
            stats.seconds = earlier_seconds + time.monotonic() - start - testing
            testing += self._test_for_until(advance)
            progress = self._record(advance, steps, done)
            try:
                asked_to_stop = any([observer(progress) is False for observer in observers])  # noqa: C419
            except Exception:
                self._save()  # the fault is the callback's, and the learner is whole
                raise
            if advance.closed:
                return "finished"

    def _has_reached(self) -> bool:
        until, reached = self._config.run.until, self._loop_state.reached
        return until is not None and reached is not None and reached >= until

    def _test_for_until(self, advance: StepReport) -> float:
        """Training games, being noisy, only say when to look. Gives the seconds taken."""
        loop_state, stats, until = self._loop_state, self._stats, self._config.run.until
        loop_state.reached, start = None, time.monotonic()
        if until is not None and advance.metrics.get("route_score", -math.inf) >= until:
            loop_state.reached = until
        if until is None or stats.steps < loop_state.next_check or not stats.averages(until):
            return 0.0
        if self._config.game_config.game.family == "remote":  # which has no other games to offer
            loop_state.reached = until
            return 0.0
        with closing(Evaluator(self._config, self._game_info, stats, lambda: None)) as evaluator:
            if evaluator.surely_averages(evaluator.with_better_rule(self._learner.policy()), until):
                loop_state.reached = until
        loop_state.next_check = stats.steps + max(stats.steps // 20, 2 * evaluator.steps_played)
        return time.monotonic() - start

    def _record(self, advance: StepReport, steps_before: int, done_before: float) -> Progress:
        settings, stats = self._config.run, self._stats
        games = [(steps_before + offset, finished) for offset, finished in advance.finished]
        self._episodes.add_games(games, stats.seconds)
        metrics, done = dict(advance.metrics), stats.done(settings)
        for name, value in metrics.items():
            if name.endswith("_seconds"):
                self._since_row[name] += value
        # Rows follow the budget and not the clock, so that a resumed run writes the same ones.
        is_last = done >= 1 or advance.closed or self._has_reached()
        every = settings.eval_every
        evaluating = every and (is_last or stats.steps // every > steps_before // every)
        if evaluating:
            metrics |= self._evaluate(self._learner.policy(), stats.steps)
        if evaluating or is_last or int(done * _METRIC_ROWS) > int(done_before * _METRIC_ROWS):
            self._write_row(metrics)
        return Progress(
            path=self._path,
            steps=stats.steps,
            episodes=stats.episodes,
            seconds=stats.seconds,
            score=stats.score,
            done=done,
            metrics=metrics,
            agent=lambda: self._as_agent(self._agent_file()),
        )

    def _write_row(self, metrics: dict[str, float]) -> None:
        stats, (steps, seconds) = self._stats, self._last_row
        own = {
            "seconds": round(stats.seconds, 3),
            "episodes": stats.episodes,
            "score": stats.score,
            "steps_per_second": round((stats.steps - steps) / max(stats.seconds - seconds, 1e-6)),
        }
        spent = {name: round(value, 4) for name, value in self._since_row.items()}
        self._metrics.add_metrics(stats.steps, row := {**metrics, **own, **spent})
        self._trackers.log(stats.steps, row)
        self._since_row.clear()
        self._last_row = (stats.steps, stats.seconds)

    def _agent_file(self) -> AgentFile:
        return agent_file(self._learner.policy(), self._config, self._game_info, self._stats.steps)

    def _save_in_passing(self) -> None:
        try:
            self._save()
        except HeldFileError as error:
            log.warning("%s The run goes on, and will try again.", error)

    def _save(self) -> None:
        start, steps = time.monotonic(), self._stats.steps
        loop_state = self._loop_state
        loop_state.episodes_size, loop_state.metrics_size = (
            self._episodes.sync(),
            self._metrics.sync(),
        )
        state = {
            "fixed": self._config.fixed(),
            "code": self._code,
            "loop": asdict(loop_state),
            "learner": self._learner.state(),
        }
        self._checkpoints.save(steps, state)
        if steps > self._agent_steps:
            self._agent_file().write(self._path / folder.AGENT)
        for name, data in getattr(self._learner, "files", dict)().items():
            write_bytes(self._path / name, data)
        self._since_row["checkpoint_seconds"] += time.monotonic() - start
