"""The one training loop. It owns budgets, signals, logs, periodic evaluation and checkpoints."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass

from playfield.core.errors import RunError
from playfield.core.learner import Advance, Learner
from playfield.core.storage import write_bytes
from playfield.games.recipe import Probe
from playfield.runs import folder
from playfield.runs.checkpoints import Checkpoints
from playfield.runs.config import Config
from playfield.runs.final_eval import Evaluator
from playfield.runs.fingerprint import fingerprint
from playfield.runs.logs import EpisodeLog, MetricLog
from playfield.runs.periodic import EVALUATION_METRICS, PeriodicEvaluation, save_agent
from playfield.runs.progress import FailedRunError, Observer, Progress, Run, Status
from playfield.runs.signals import DeferredSignals
from playfield.runs.tally import Tally

_METRIC_ROWS = 200
_OWN_METRICS = ("seconds", "episodes", "score", "steps_per_second", "checkpoint_seconds")


@dataclass
class Ledger:
    """The loop's own part of a checkpoint."""

    tally: Tally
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
        probe: Probe,
        learner: Learner,
        checkpoints: Checkpoints,
        ledger: Ledger,
        agent_steps: int = -1,
    ) -> None:
        """An agent file of `agent_steps` stays until training has come further."""
        self._agent_steps, self._code = agent_steps, fingerprint(config)
        self._config, self._probe, self._learner = config, probe, learner
        self._checkpoints, self._path = checkpoints, checkpoints.run
        self._ledger, self._tally = ledger, ledger.tally
        self._since_row: dict[str, float] = defaultdict(float)
        self._last_row = (self._tally.steps, self._tally.seconds)

    def run(
        self, observers: Sequence[Observer], signals: DeferredSignals, minutes: float | None
    ) -> Run:
        """Train until something says stop. `minutes` limits this sitting."""
        try:
            with ExitStack() as stack:
                self._open_files(stack)
                status = self._train(observers, signals, minutes)
                self._save()
        except RunError as error:
            # The learner's state may be torn, so the last good checkpoint stands.
            raise FailedRunError(
                error, self._tally.outcome(self._path, "failed")
            ) from error.__cause__
        return self._tally.outcome(self._path, status)

    def _open_files(self, stack: ExitStack) -> None:
        learner, ledger, path = self._learner, self._ledger, self._path
        names = (*_OWN_METRICS, *learner.metric_names, *EVALUATION_METRICS)
        board_from = self._tally.steps if self._config.run.tensorboard else None
        self._episodes = stack.enter_context(
            closing(EpisodeLog(path, learner.spec, ledger.episodes_size, step=self._tally.steps))
        )
        self._metrics = stack.enter_context(
            closing(MetricLog(path, names, ledger.metrics_size, board_from, step=self._tally.steps))
        )
        self._evaluate = stack.enter_context(
            closing(PeriodicEvaluation(self._config, self._probe, path / folder.BEST))
        )

    def _train(
        self, observers: Sequence[Observer], signals: DeferredSignals, minutes: float | None
    ) -> Status:
        settings, tally = self._config.run, self._tally
        if tally.steps == 0:
            self._save()
        start = saved = time.monotonic()
        earlier_seconds, asked_to_stop, testing = tally.seconds, False, 0.0
        while True:
            if tally.done(settings) >= 1:
                return "finished"
            if self._has_reached():
                return "reached"
            if signals.received:
                return "interrupted"
            if asked_to_stop or (minutes and time.monotonic() - start >= 60 * minutes):
                return "stopped"
            if tally.steps and time.monotonic() - saved >= settings.checkpoint_seconds:
                self._save()
                saved = time.monotonic()
            steps, done = tally.steps, tally.done(settings)
            advance = self._learner.advance(done)
            tally.add(advance, self._learner.spec.copies)
            tally.seconds = earlier_seconds + time.monotonic() - start - testing
            testing += self._test_for_until()
            progress = self._record(advance, steps, done)
            try:
                asked_to_stop = any([observer(progress) is False for observer in observers])  # noqa: C419
            except Exception:
                self._save()  # the fault is the callback's, and the learner is whole
                raise
            if advance.closed:
                return "finished"

    def _has_reached(self) -> bool:
        until, reached = self._config.run.until, self._ledger.reached
        return until is not None and reached is not None and reached >= until

    def _test_for_until(self) -> float:
        """Training games, being noisy, only say when to look. Gives the seconds taken."""
        ledger, tally, until = self._ledger, self._tally, self._config.run.until
        ledger.reached, start = None, time.monotonic()
        if until is None or tally.steps < ledger.next_check or not tally.averages(until):
            return 0.0
        if self._config.recipe.game.family == "remote":  # which has no other games to offer
            ledger.reached = until
            return 0.0
        with closing(Evaluator(self._config, self._probe, tally, lambda: None)) as evaluator:
            if evaluator.surely_averages(evaluator.with_better_rule(self._learner.policy()), until):
                ledger.reached = until
        ledger.next_check = tally.steps + max(tally.steps // 20, 2 * evaluator.steps_played)
        return time.monotonic() - start

    def _record(self, advance: Advance, steps_before: int, done_before: float) -> Progress:
        settings, tally = self._config.run, self._tally
        games = [(steps_before + offset, finished) for offset, finished in advance.finished]
        self._episodes.add_games(games, tally.seconds)
        metrics, done = dict(advance.metrics), tally.done(settings)
        for name, value in metrics.items():
            if name.endswith("_seconds"):
                self._since_row[name] += value
        # Rows follow the budget and not the clock, so that a resumed run writes the same ones.
        is_last = done >= 1 or advance.closed or self._has_reached()
        every = settings.eval_every
        evaluating = every and (is_last or tally.steps // every > steps_before // every)
        if evaluating:
            metrics |= self._evaluate(self._learner.policy(), tally.steps)
        if evaluating or is_last or int(done * _METRIC_ROWS) > int(done_before * _METRIC_ROWS):
            self._write_row(metrics)
        return Progress(
            path=self._path,
            steps=tally.steps,
            episodes=tally.episodes,
            seconds=tally.seconds,
            score=tally.score,
            done=done,
            metrics=metrics,
        )

    def _write_row(self, metrics: dict[str, float]) -> None:
        tally, (steps, seconds) = self._tally, self._last_row
        own = {
            "seconds": round(tally.seconds, 3),
            "episodes": tally.episodes,
            "score": tally.score,
            "steps_per_second": round((tally.steps - steps) / max(tally.seconds - seconds, 1e-6)),
        }
        spent = {name: round(value, 4) for name, value in self._since_row.items()}
        self._metrics.add_metrics(tally.steps, {**metrics, **own, **spent})
        self._since_row.clear()
        self._last_row = (tally.steps, tally.seconds)

    def _save(self) -> None:
        start, steps = time.monotonic(), self._tally.steps
        ledger = self._ledger
        ledger.episodes_size, ledger.metrics_size = self._episodes.sync(), self._metrics.sync()
        state = {
            "fixed": self._config.fixed(),
            "code": self._code,
            "ledger": asdict(ledger),
            "learner": self._learner.state(),
        }
        self._checkpoints.save(steps, state)
        if steps > self._agent_steps:
            policy = self._learner.policy()
            save_agent(self._path / folder.AGENT, policy, self._config, self._probe, steps)
        for name, data in getattr(self._learner, "files", dict)().items():
            write_bytes(self._path / name, data)
        self._since_row["checkpoint_seconds"] += time.monotonic() - start
